"""Find a pretrained model on disk, and download it only if it is not there."""

import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cxrscribe.errors import CxrscribeError, first_line
from cxrscribe.runtime.progress import note

_SETTINGS = ["*.json", "*.txt", "*.model"]
_DESCRIPTIONS = ["config.json", "open_clip_config.json", "modules.json"]
_WEIGHTLESS = (".Pooling", ".Normalize", ".Dropout")
# In order of preference. transformers reads the second kind with torch's `weights_only`, which runs no code.
WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")
OWN_CODE_ONLY = {"use_kernels": False, "trust_remote_code": False}
"""transformers would fetch kernels from the hub on a GPU, and ask whether to run a model's own code."""


@dataclass(frozen=True)
class Snapshot:
    folder: Path
    revision: str | None
    """The hub's commit, or None for a user's own folder."""


def fetch_settings(name: str, revision: str = "main") -> Snapshot:
    """A model's small files, by which it can be refused before its weights are downloaded."""
    if Path(name).is_dir():
        return Snapshot(Path(name), None)
    folder = _download(name, revision, [_SETTINGS], _DESCRIPTIONS, "settings")
    return Snapshot(folder, folder.name)


def fetch(name: str, revision: str = "main", weights: Sequence[str] = WEIGHTS) -> Snapshot:
    """A local folder as it is, or a hub model from the cache. Only a missing model needs the network."""
    snapshot = fetch_settings(name, revision)
    if snapshot.revision:
        for part in _parts(snapshot.folder):
            files = [Path(part, pattern).as_posix() for pattern in weights]
            _download(name, snapshot.revision, [[file] for file in files], files, "PyTorch weights")
    return snapshot


def read_settings(path: Path, required: bool = True) -> Any:
    if not required and not path.exists():
        return {}
    try:
        settings = json.loads(path.read_text(encoding="utf-8"))
    except (OSError, ValueError, RecursionError):
        settings = None
    if not isinstance(settings, list if path.name == "modules.json" else dict):
        raise CxrscribeError(f"{path} is missing or damaged: the encoder's folder needs it.")
    return settings


def _parts(folder: Path) -> list[str]:
    """The folders that hold weights. A sentence-transformers model may have several."""
    modules = read_settings(folder / "modules.json", required=False)
    return [module["path"] for module in modules if not module["type"].endswith(_WEIGHTLESS)] or [""]


def _download(name: str, revision: str, choices: list[list[str]], signs: Sequence[str], what: str) -> Path:
    """Get each choice of files in turn, until one of `signs` is there."""
    from huggingface_hub import snapshot_download
    from huggingface_hub.errors import GatedRepoError

    name, failure = name.removeprefix("hf-hub:"), f"it holds no {what}"
    for offline in (True, False):
        if not offline:
            note(f"Downloading the {what} of {name}")
        for files in choices:
            try:
                found = snapshot_download(
                    name, revision=revision, allow_patterns=files, local_files_only=offline
                )
            except GatedRepoError:
                raise CxrscribeError(
                    f"{name} is gated: accept its terms at https://huggingface.co/{name}, "
                    "and run `hf auth login` or set HF_TOKEN."
                ) from None
            except Exception as error:  # the hub, its HTTP client and the file system share no base class
                if offline:
                    continue
                failure = first_line(error)
                break
            folder = Path(str(found))
            if any(any(folder.glob(sign)) for sign in signs):
                return folder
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
