"""`python pipeline/run.py STAGE [GENERATOR]` starts a stage with the code that lies beside this file."""

import runpy

runpy.run_module("cxrscribe.stages", run_name="__main__")
