"""Which device and number format this machine offers."""

import os
import shutil

import torch

from cxrscribe.errors import CxrscribeError
from cxrscribe.runtime.progress import note

_REMEDY = "install a torch that is built for your GPU and driver (see docs/scaling.md)"


def cuda_fault() -> str | None:
    """Why torch cannot use the NVIDIA GPU that this machine shows, if so."""
    build = f"torch {torch.__version__}"
    if not torch.cuda.is_available():
        shown = shutil.which("nvidia-smi") and os.environ.get("CUDA_VISIBLE_DEVICES") not in ("", "-1")
        return f"NVIDIA's driver is installed, but {build} finds no GPU that it can use" if shown else None
    built = [int(name[3:].rstrip("af")) for name in torch.cuda.get_arch_list() if name.startswith("sm_")]
    major, minor = torch.cuda.get_device_capability()
    return (
        f"{torch.cuda.get_device_name()} is too old for {build}"
        if 10 * major + minor < min(built, default=0)
        else None
    )


def pick_device(accelerator: str = "auto") -> torch.device:
    fault = accelerator in ("auto", "cuda") and cuda_fault()
    if fault and accelerator == "cuda":
        raise CxrscribeError(f"{fault}: {_REMEDY}.")
    if fault:
        note(f"warning: {fault}, so the CPU is used: {_REMEDY}.")
    cuda = torch.cuda.is_available() and not fault
    present = {"cuda": cuda, "mps": torch.backends.mps.is_available(), "cpu": True}
    if accelerator == "auto":
        accelerator = next(name for name, available in present.items() if available)
    if not present.get(accelerator):
        raise CxrscribeError(f"This machine has no accelerator `{accelerator}`: use `auto` or `cpu`.")
    return torch.device(accelerator)


def device_name(device: torch.device) -> str:
    if device.type == "cuda":
        return f"cuda ({torch.cuda.get_device_name(device)})"
    return f"cpu ({torch.get_num_threads()} threads)" if device.type == "cpu" else device.type


def has_bf16(device: torch.device) -> bool:
    """Native support only: emulated bf16 is slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()
