"""Check a bundle before anything of it is loaded."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cxrscribe.errors import CxrscribeError, some
from cxrscribe.generators.common.description import read_description
from cxrscribe.io.artifacts import read_json
from cxrscribe.io.fingerprint import fingerprint
from cxrscribe.runtime.targets import is_target


def plugins_of(description: Mapping[str, Any]) -> list[str]:
    """Whatever in `generator.json` would be imported as `module:Class`."""
    names = description["target"], (description["encoder"] or {}).get("name")
    return [str(name) for name in names if is_target(str(name))]


def open_bundle(folder: Path, trust: bool) -> dict[str, Any]:
    """A bundle's settings. Format 1 recorded no digests."""
    if not (folder / "bundle.json").is_file():
        raise CxrscribeError(
            f"{folder} is not a bundle: give a folder such as models/scribe, built by `dvc repro`."
        )
    settings = read_json(folder / "bundle.json")
    if not {"image_size", "generate"} <= settings.keys():
        raise CxrscribeError(f"{folder / 'bundle.json'} is incomplete: copy the bundle again.")
    for name, digest in settings.get("digests", {}).items():
        if not (folder / name).is_file() or fingerprint(folder / name) != digest:
            raise CxrscribeError(f"{folder / name} is missing, damaged or changed: copy the bundle again.")
    if (plugins := plugins_of(read_description(folder))) and not trust:
        raise CxrscribeError(
            f"{folder} runs its own code ({some(plugins)}), which can do whatever you can: read "
            f"{folder / 'code'}, then give --trust, or trust=True in Python."
        )
    return settings
