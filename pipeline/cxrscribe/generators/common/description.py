"""A trained generator's `generator.json`, which can be read without torch."""

from pathlib import Path
from typing import Any

from cxrscribe.io.artifacts import read_json


def read_description(folder: Path) -> dict[str, Any]:
    """With the keys that earlier releases lacked."""
    stored = read_json(folder / "generator.json")
    pixels = stored.get("train", {}).get("fine_tune", False)
    earlier = {
        "target": stored.get("generator"),
        "reads_pixels": pixels,
        "encoder": None,
        "uses_context": False,
    }
    return earlier | stored
