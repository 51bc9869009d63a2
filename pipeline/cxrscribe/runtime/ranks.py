"""What the ranks tell each other. All of it works in a lone process too."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch import distributed as dist

T = TypeVar("T")
R = TypeVar("R")


def count() -> int:
    return dist.get_world_size() if dist.is_available() and dist.is_initialized() else 1


def number() -> int:
    return dist.get_rank() if count() > 1 else 0


def is_first() -> bool:
    """Only the first rank writes files and reports progress."""
    return number() == 0


def total(values: Tensor) -> Tensor:
    """The sum over the ranks, without a gradient."""
    values = values.detach().clone()
    if count() > 1:
        dist.all_reduce(values)
    return values


def wait() -> None:
    """Until every rank has come this far."""
    total(torch.zeros(()))


def gather(rows: Tensor) -> Tensor:
    """All ranks' rows in order, for a loss that every rank then computes in full.

    Each rank differentiates its own rows only, and DDP averages the ranks' gradients. Scaling them by the
    number of ranks therefore gives exactly the gradient of one process that holds all the rows.
    """
    if count() == 1:
        return rows
    sizes = torch.zeros(count(), dtype=torch.long)
    sizes[number()] = len(rows)
    parts = [rows.new_zeros(size, *rows.shape[1:]) for size in total(sizes).tolist()]
    parts[number()] = rows
    parts = list(total(torch.cat(parts)).split([len(part) for part in parts]))
    parts[number()] = rows.detach() + count() * (rows - rows.detach())
    return torch.cat(parts)


def deal(work: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """Deal the items out in turn, each to exactly one rank.

    The first rank gets all results, in order. The others do their share at once and get nothing.
    """
    if count() == 1:
        return map(work, items)
    results = _rounds(work, items)
    return results if is_first() else iter(list(results))


def _rounds(work: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    for start in range(0, len(items), count()):
        hand = items[start : start + count()]
        received: list[Any] = [None] * count()
        own = work(hand[number()]) if number() < len(hand) else None
        dist.gather_object(own, received if is_first() else None)
        if is_first():
            yield from received[: len(hand)]
    dist.barrier()
