"""Which device and number format this machine offers."""

import torch

from cxrscribe.errors import CxrscribeError


def pick_device(accelerator: str = "auto") -> torch.device:
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if accelerator == "auto":
        accelerator = next(name for name, available in present.items() if available)
    if not present.get(accelerator):
        raise CxrscribeError(f"This machine has no accelerator `{accelerator}`: use `auto` or `cpu`.")
    return torch.device(accelerator)


def has_bf16(device: torch.device) -> bool:
    """Native support only: emulated bf16 is slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()
