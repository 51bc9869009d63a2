"""Run real commands in a workspace."""

import os
import re
import subprocess
import sys
from pathlib import Path

ENVIRONMENT = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def call(folder, *command, fails=False):
    result = subprocess.run(command, cwd=folder, env=ENVIRONMENT, capture_output=True, text=True)
    assert bool(result.returncode) == fails, result.stdout + result.stderr
    return result.stdout + result.stderr


def ran(folder, *arguments):
    return set(re.findall(r"Running stage '([^']+)'", call(folder, "dvc", *arguments)))
