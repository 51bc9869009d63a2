"""What some tests need besides Python packages."""

import os

import pytest


def require(present, what):
    """Skip without it, except in CI, where a skip would hide the test for good."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")
