"""Start one stage: `python pipeline/run.py STAGE [GENERATOR]`.

Python puts this folder first on the import path, so a stage runs the code that lies beside this file,
which is the code that DVC hashed, and never another installed copy.
"""

import importlib
import sys

from cxrscribe.runtime.process import entry_point

if __name__ == "__main__":
    stage, *arguments = sys.argv[1:]
    with entry_point():
        importlib.import_module(f"cxrscribe.stages.{stage}").run(*arguments)
