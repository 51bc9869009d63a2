"""What the command and the stages do around their work."""

import gc
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cxrscribe.errors import CxrscribeError
from cxrscribe.runtime.targets import CodeFolder, in_plugin


@contextmanager
def entry_point() -> Iterator[None]:
    """Find the workspace's plug-ins, and turn a user's mistake into one line and a non-zero exit."""
    # Importing torch and transformers makes a million lasting objects. Left alone, the collector would
    # spend seconds searching them, again and again during the imports and once more at exit.
    gc.set_threshold(200_000, 20, 50)
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # huge pages spare torch a fault for every 4 kB
    try:
        with CodeFolder(Path(), ["plugins"]).active():
            yield
    except (CxrscribeError, OSError) as error:
        if in_plugin(error):
            raise
        sys.exit(f"error: {error}")
    finally:
        gc.freeze()


def run_code_beside(module: str) -> None:
    """If this workspace's stages run another copy of the package, run that copy's module and exit.

    So they do in the checkout, and in a workspace of release 0.1 until it is upgraded.
    """
    copy, stages = Path("pipeline").resolve(), Path("dvc.yaml")
    if copy == Path(__file__).resolve().parents[2] or not stages.is_file():
        return
    if (copy / "cxrscribe/stages/__main__.py").exists() or (
        copy.is_dir() and b"cmd: python pipeline/run.py source" in stages.read_bytes()
    ):
        path = os.pathsep.join(filter(None, [str(copy), os.environ.get("PYTHONPATH")]))
        command = [sys.executable, "-P", "-m", module, *sys.argv[1:]]
        sys.exit(subprocess.call(command, env=os.environ | {"PYTHONPATH": path}))
