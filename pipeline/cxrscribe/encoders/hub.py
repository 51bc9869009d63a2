"""Find a pretrained model on disk, and download it only if it is not there."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cxrscribe.errors import CxrscribeError, first_line
from cxrscribe.runtime.progress import note

_SETTINGS = ["*.json", "*.txt", "*.model"]
# In order of preference. transformers reads the second kind with torch's `weights_only`, which runs no code.
_WEIGHTS = ["model*.safetensors", "pytorch_model*.bin"]
OWN_CODE_ONLY = {"use_kernels": False, "trust_remote_code": False}
"""transformers would fetch kernels from the hub on a GPU, and ask whether to run a model's own code."""


@dataclass(frozen=True)
class Snapshot:
    folder: Path
    revision: str | None
    """The hub's commit, or None for a user's own folder."""


def fetch(name: str, revision: str = "main") -> Snapshot:
    """A local folder as it is, or a hub model from the cache. Only a missing model needs the network."""
    if Path(name).is_dir():
        return Snapshot(Path(name), None)
    from huggingface_hub import snapshot_download

    failure = "it holds no PyTorch weights"
    for offline in (True, False):
        if not offline:
            note(f"Downloading {name}")
        for weights in _WEIGHTS:
            try:
                found = snapshot_download(
                    name, revision=revision, allow_patterns=[*_SETTINGS, weights], local_files_only=offline
                )
            except Exception as error:  # the hub, its HTTP client and the file system share no base class
                if offline:
                    continue
                failure = first_line(error)
                break
            folder = Path(str(found))
            if (folder / "config.json").exists() and any(folder.glob(weights)):
                return Snapshot(folder, folder.name)
    raise CxrscribeError(
        f"Cannot get the model {name} ({failure}): check the name and the network, or give a local folder."
    )


def quiet_transformers() -> None:
    """Encoders are loaded without their task heads on purpose, which transformers would report at length."""
    from transformers.utils import logging as hf_logging

    hf_logging.set_verbosity(logging.ERROR)
    hf_logging.disable_progress_bar()


def load_model(folder: Path, **overrides: Any) -> Any:
    """The bare encoder in fp32 and evaluation mode. One whose weights are incomplete is refused."""
    import torch
    from transformers import AutoModel

    quiet_transformers()
    try:
        model, report = AutoModel.from_pretrained(
            folder, dtype=torch.float32, output_loading_info=True, **OWN_CODE_ONLY, **overrides
        )
    except (OSError, ValueError) as error:
        raise CxrscribeError(f"{folder} holds no usable model ({first_line(error)}).") from error
    if missing := sorted(key for key in report["missing_keys"] if not key.startswith("pooler.")):
        raise CxrscribeError(f"{folder} lacks weights such as {missing[0]}: download the model again.")
    return model.eval()
