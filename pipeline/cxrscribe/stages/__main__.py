"""Start one stage: `python -m cxrscribe.stages STAGE [GENERATOR]`."""

import importlib
import sys

from cxrscribe.runtime.process import entry_point, run_code_beside

if __name__ == "__main__":
    run_code_beside("cxrscribe.stages")  # an experiment in the checkout runs its own copy
    stage, *arguments = sys.argv[1:]
    with entry_point():
        from cxrscribe.workspace.digests import code_unchanged

        with code_unchanged("@".join(sys.argv[1:])):
            importlib.import_module(f"cxrscribe.stages.{stage}").run(*arguments)
