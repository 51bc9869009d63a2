"""How much memory this process holds, and how much it may."""

from contextlib import suppress
from pathlib import Path

import psutil
import torch

from cxrscribe.errors import CxrscribeError

_GROUPS, _OWN_GROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
_MARGIN = 0.9


def held(device: torch.device) -> int:
    """Bytes now or, on a GPU that counts them, at the peak."""
    if device.type == "cuda":
        return torch.cuda.max_memory_allocated(device)
    return torch.mps.driver_allocated_memory() if device.type == "mps" else psutil.Process().memory_info().rss


def room(device: torch.device) -> int:
    """The most bytes that it could hold, beside what other processes do."""
    if device.type == "cuda":
        return torch.cuda.mem_get_info(device)[0] + torch.cuda.memory_reserved(device)
    if device.type == "mps":
        return torch.mps.recommended_max_memory()
    return min([psutil.virtual_memory().available + held(device), *_limits()])


def _limits() -> list[int]:
    """Those of a container or a SLURM job: of Linux's control groups, in both versions."""
    files = []
    with suppress(OSError):
        for line in _OWN_GROUPS.read_text().splitlines():
            _, kind, name = line.split(":", 2)
            group = Path(name.lstrip("/"))
            file = "memory.limit_in_bytes" if kind else "memory.max"
            files += [_GROUPS / kind / own / file for own in (group, *group.parents)]
    return [int(text) for file in files if file.is_file() and (text := file.read_text().strip()).isdigit()]


def require(what: str, needed: float, available: int) -> None:
    if needed > _MARGIN * available:
        raise CxrscribeError(
            f"{what} needs about {gigabytes(needed)} of memory, and {gigabytes(_MARGIN * available)} can be "
            "spared: use a larger machine or more devices, or lower batch_size and raise accumulate."
        )


def gigabytes(size: float) -> str:
    return f"{size / 1e9:.1f} GB"
