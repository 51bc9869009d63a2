"""Teaser's Eq. 5: one unit vector for each sentence."""

from collections.abc import Sequence

import numpy as np
import torch

from cxrscribe.encoders.hub import fetch, quiet_transformers
from cxrscribe.runtime.devices import has_bf16
from cxrscribe.runtime.progress import track

_CHUNK = 256


def embed_sentences(sentences: Sequence[str], encoder: str, device: torch.device) -> np.ndarray:
    """Float32 (sentences, width). Batches hold sentences of equal length, so that nothing is padded."""
    from sentence_transformers import SentenceTransformer

    quiet_transformers()
    model = SentenceTransformer(str(fetch(encoder).folder), device=str(device), local_files_only=True)
    lengths = np.array([len(ids) for ids in model.tokenizer(list(sentences))["input_ids"]])
    groups = [np.flatnonzero(lengths == length) for length in np.unique(lengths)]
    batches = [group[start : start + _CHUNK] for group in groups for start in range(0, len(group), _CHUNK)]
    parts = []
    for batch in track(batches, "Embedding sentences", len(batches)):
        with torch.autocast(device.type, torch.bfloat16, enabled=has_bf16(device)):
            vectors = model.encode([sentences[i] for i in batch], batch_size=64, convert_to_tensor=True)
        parts.append(torch.nn.functional.normalize(vectors.float(), dim=1).cpu().numpy())
    return np.concatenate(parts)[np.argsort(np.concatenate(batches))]
