"""Chest X-ray report generation that shows whether a model reads the image.

The public Python interface is `load`, the `predict` method of its result, the `Report` that this returns,
`CxrscribeError`, the base classes in `cxrscribe.plugins` and `cxrscribe.inspection`. Every other submodule
is internal.
"""

import os
from typing import TYPE_CHECKING

from cxrscribe.errors import CxrscribeError

if TYPE_CHECKING:
    from cxrscribe.prediction.predictor import Predictor

__all__ = ["CxrscribeError", "load"]


def load(bundle: str | os.PathLike[str], accelerator: str = "auto", trust: bool = False) -> "Predictor":
    """Open a trained bundle such as `models/scribe`. `accelerator` is auto, cpu, cuda or mps.

    `trust` lets the bundle run the plug-in code that it carries.
    """
    from cxrscribe.prediction.predictor import Predictor

    return Predictor(bundle, accelerator, trust)
