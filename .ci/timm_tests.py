"""Test the `timm` extra beside a CPU build of torch, without the gigabytes of a CUDA build.

PyPI's torchvision cannot load its compiled operators there, and stops at import for want of two. timm and
open_clip call neither, so it is enough to declare them.
"""

import sys

import pytest
import torch

if torch.__version__.endswith("+cpu"):
    for operator in ("nms", "qnms"):
        torch.library.define(f"torchvision::{operator}", "(Tensor boxes, Tensor scores, float iou) -> Tensor")
sys.exit(pytest.main(["tests/pipeline/test_timm_encoders.py", *sys.argv[1:]]))
