"""What this machine has: versions, devices, Java, disk and models."""

import platform
import shutil
import tempfile
from collections.abc import Iterator
from importlib import metadata, util
from pathlib import Path

import torch
from huggingface_hub import constants, try_to_load_from_cache

from cxrscribe.doctor import memory
from cxrscribe.doctor.result import Check
from cxrscribe.errors import CxrscribeError
from cxrscribe.evaluation.metrics.java import JavaError, ptb_tokens
from cxrscribe.runtime.devices import cuda_fault, device_name, has_bf16, pick_device
from cxrscribe.workspace.params import Params

_LIBRARIES = ("cxrscribe", "torch", "transformers", "lightning", "spacy", "dvc")
_SMALL_DISK = 5e9


def devices() -> list[torch.device]:
    """The usable ones, the CPU first."""
    gpus = 0 if cuda_fault() else torch.cuda.device_count()
    found = [torch.device("cpu"), *(torch.device("cuda", index) for index in range(gpus))]
    return found + [torch.device("mps")] * torch.backends.mps.is_available()


def models(params: Params) -> dict[tuple[str, str], str]:
    """The pretrained models that these parameters load, by section and key."""
    keys = [("features", "encoder"), ("embed", "encoder")]
    optional = [("text_features", "encoder"), ("teachers", "text"), ("teachers", "image")]
    keys += [(section, key) for section, key in optional if params.needs(section)]
    return {(section, key): name for section, key in keys if (name := getattr(getattr(params, section), key))}


def survey(params: Params) -> Iterator[Check]:
    versions = ", ".join(f"{name} {metadata.version(name)}" for name in _LIBRARIES)
    yield Check(
        "versions",
        f"{versions}, Python {platform.python_version()} on {platform.system()} {platform.machine()}",
    )
    for device in devices():
        bf16 = "with" if has_bf16(device) else "without"
        yield Check(
            f"device {device}",
            f"{device_name(device)}, {memory.gigabytes(memory.room(device))} of memory, {bf16} bf16",
        )
    if cuda_fault():
        try:
            pick_device("cuda")
        except CxrscribeError as error:
            yield Check.failed("device cuda", error)
    yield (
        Check("git", "found") if shutil.which("git") else Check("git", "install it: DVC needs it.", "FAILED")
    )
    try:
        ptb_tokens(["Clear."])
        yield Check("Java", "runs")
    except JavaError as error:
        yield Check("Java", f"METEOR and the coco protocol need it, and {error}", "note")
    for folder in dict.fromkeys([Path.cwd(), Path(tempfile.gettempdir()), Path(constants.HF_HUB_CACHE)]):
        free = shutil.disk_usage(next(own for own in (folder, *folder.parents) if own.exists())).free
        yield Check(
            f"disk {folder}", f"{memory.gigabytes(free)} free", "ok" if free > _SMALL_DISK else "note"
        )
    for name in dict.fromkeys(models(params).values()):
        weights = (try_to_load_from_cache(name, file) for file in ("model.safetensors", "pytorch_model.bin"))
        if any(isinstance(path, str) for path in weights):
            yield Check(f"model {name}", "cached")
        else:
            yield Check(
                f"model {name}", "not cached: `cxrscribe prefetch` gets it for an offline node.", "note"
            )
    if (parser := params.terms.spacy_model) and not util.find_spec(parser):
        yield Check(
            f"model {parser}", "not installed: see docs/parameters.md, or set terms.spacy_model=null.", "note"
        )
