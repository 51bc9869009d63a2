"""Checkpoints that a kill or a full disk cannot leave half written."""

import io
import pickle
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch.plugins.io import TorchCheckpointIO

from cxrscribe.errors import CxrscribeError
from cxrscribe.io.artifacts import atomic


class Checkpoints(TorchCheckpointIO):
    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        content = io.BytesIO()  # torch's own writer would hide the cause of a failed write
        torch.save(checkpoint, content)
        with atomic(Path(path)) as partial:
            partial.write_bytes(content.getbuffer())

    def load_checkpoint(self, path: Any, *_: Any, **__: Any) -> dict[str, Any]:
        try:
            return torch.load(path, map_location="cpu", weights_only=True)
        except (RuntimeError, OSError, EOFError, pickle.UnpicklingError) as error:
            raise CxrscribeError(f"{path} is damaged: delete it to train from the start.") from error
