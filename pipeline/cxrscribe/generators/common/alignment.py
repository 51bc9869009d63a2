"""How well radiographs and reports are aligned, measured by retrieval and not through a decoder."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from torch import Tensor

_NEIGHBOURS = 10


def alignment(
    images: Tensor, texts: Tensor, reports: Sequence[str], findings: Sequence[set[str]]
) -> dict[str, float]:
    """Row i of each is one radiograph: its unit vector, its report's, that report, and its findings.

    Each radiograph retrieves the 10 nearest distinct reports. `recall` is how often its own is among them.
    `precision` is, for radiographs with a finding, the share of the other reports retrieved that have one of
    its findings, and `chance` is that share among all other reports.
    """
    which, _ = pd.factorize(np.asarray(reports))
    first = np.unique(which, return_index=True)[1]
    cosine = images.cpu().float() @ texts.cpu().float()[first].T
    nearest = cosine.topk(min(_NEIGHBOURS, len(first))).indices.numpy()
    precision, chance = [], []
    for own, found, retrieved in zip(which, findings, nearest, strict=True):
        if found and len(first) > 1:
            shares = np.array([not found.isdisjoint(findings[row]) for row in first])
            precision.append(shares[retrieved[retrieved != own]].mean())
            chance.append(np.delete(shares, own).mean())
    return {
        "recall": float((nearest == which[:, None]).any(axis=1).mean()),
        "precision": float(np.mean(precision or [0])),
        "chance": float(np.mean(chance or [0])),
    }
