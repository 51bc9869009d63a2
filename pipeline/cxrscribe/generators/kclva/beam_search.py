"""Batched beam search that cannot loop.

transformers' own generation does not fit: guidance needs a second key-value cache that follows the beams,
and it knows nothing of sentences.
"""

from collections.abc import Callable, Container

import torch
from torch import Tensor

from cxrscribe.generators.kclva.params import KclvaGenerate
from cxrscribe.generators.kclva.vocabulary import END, PAD, START, STOP, UNKNOWN

Step = Callable[[Tensor, Tensor], Tensor]
"""(ids so far, the row that each continues) to next-word log-probabilities, all (studies × beams, ...).

A study that has finished drops out, so the rows grow fewer.
"""


def _last_start(words: list[int]) -> int:
    return len(words) - words[::-1].index(STOP) if STOP in words else 0


def forbidden(words: list[int], no_repeat: int, once: Container[int]) -> list[int]:
    """The words that may not follow: an end in mid-sentence, and what repeats a sentence, a run or `once`."""
    start = _last_start(words)
    current, banned = words[start:], [PAD, START, UNKNOWN, *filter(once.__contains__, words)]
    if current or not words:
        banned.append(END)
    ending = [STOP, *current, STOP]
    padded = [STOP, *words]
    if not current or any(padded[i : i + len(ending)] == ending for i in range(start) if padded[i] == STOP):
        banned.append(STOP)
    size = no_repeat - 1
    if 0 <= size <= len(current):
        tail = current[len(current) - size :]
        banned += [
            words[i + size]
            for i in range(len(words) - size)
            if words[i : i + size] == tail and words[i + size] != STOP
        ]
    return banned


def beam_search(
    step: Step,
    studies: int,
    max_words: int,
    params: KclvaGenerate,
    device: torch.device,
    followers: Callable[[list[int]], list[int]] | None = None,
    once: Container[int] = (),
    sound: Callable[[list[int]], bool] = bool,
) -> list[list[int]]:
    """Each study's best word ids, without START and END. A study's result does not depend on the others.

    `followers` names the only words that may continue a sentence, and `once` those that may not recur.
    Of the finished reports, any that is `sound` wins over those that are not.
    """
    beams, active = params.beams, list(range(studies))
    ids = torch.full((studies * beams, 1), START, device=device)
    parents = torch.arange(studies * beams, device=device)
    scores = torch.full((studies, beams), -torch.inf, device=device)
    scores[:, 0] = 0
    finished: list[list[tuple[float, list[int]]]] = [[] for _ in range(studies)]
    while active:
        log_probabilities, written, length = step(ids, parents), ids[:, 1:].tolist(), ids.shape[1]
        bans = [
            (row, word)
            for row, words in enumerate(written)
            for word in forbidden(words, params.no_repeat, once)
        ]
        log_probabilities[tuple(torch.tensor(bans, device=device).T)] = -torch.inf
        if followers:
            barred = torch.ones(log_probabilities.shape, dtype=torch.bool)
            for row, words in enumerate(written):
                barred[row, followers(words[_last_start(words) :])] = False
            log_probabilities.masked_fill_(barred.to(device), -torch.inf)
        log_probabilities[:, END] -= params.end_penalty
        totals = scores[..., None] + log_probabilities.view(len(active), beams, -1)

        # A report may end where END is among the best continuations, and must end where it cannot go on.
        cutoff = totals.flatten(1).topk(beams).values[:, -1:]
        endings = totals[..., END].masked_fill(totals[..., END] < cutoff, -torch.inf)
        stuck = ~totals.isfinite().any(dim=-1) | (length > max_words)
        endings = torch.where(stuck, scores, endings) / length**params.length_penalty
        for place, beam in endings.isfinite().nonzero().tolist():
            finished[active[place]].append((float(endings[place, beam]), written[place * beams + beam]))
        totals[..., END] = -torch.inf

        scores, choice = totals.masked_fill(stuck[..., None], -torch.inf).flatten(1).topk(beams)
        leads = (scores[:, 0] / length**params.length_penalty).tolist()
        going = [
            place for place, lead in enumerate(leads) if _may_improve(finished[active[place]], lead, beams)
        ]
        places = torch.tensor(going, dtype=torch.long, device=device)
        active, scores, choice = [active[place] for place in going], scores[places], choice[places]
        parents = (choice // totals.shape[-1] + places[:, None] * beams).flatten()
        ids = torch.cat([ids[parents], (choice % totals.shape[-1]).view(-1, 1)], dim=1)
    return [max(ended, key=lambda own: (sound(own[1]), own))[1] for ended in finished]


def _may_improve(ended: list[tuple[float, list[int]]], lead: float, beams: int) -> bool:
    return lead > -torch.inf and (len(ended) < beams or max(ended)[0] < lead)
