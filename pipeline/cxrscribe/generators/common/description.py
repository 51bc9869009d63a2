"""A trained generator's `generator.json`, which can be read without torch."""

from pathlib import Path
from typing import Any

from cxrscribe.io.artifacts import read_json


def read_description(folder: Path) -> dict[str, Any]:
    """With the keys that format 1 lacked."""
    stored = read_json(folder / "generator.json")
    pixels = stored.get("train", {}).get("fine_tune", False)
    return {"target": stored.get("generator"), "reads_pixels": pixels, "encoder": None} | stored
