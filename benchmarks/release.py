"""A cold `dvc repro` of this checkout against an earlier commit's: `python -m benchmarks.release WORK`.

Both run in this environment, with the default parameters, on the cores that the command may use. Fetch the
models first. Each one's workspace and times stay in WORK, and one that has times there is not run again.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

from tabulate import tabulate

_CHECKOUT = Path(__file__).resolve().parents[1]
_IDLE = "a second `dvc repro`"


def _run(folder: Path, code: Path, *command: str) -> subprocess.Popen[str]:
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "PYTHONPATH": str(code / "pipeline"), "PYTHONUNBUFFERED": "1"}
    return subprocess.Popen(
        [sys.executable, "-m", *command], cwd=folder, env=environment, stdout=subprocess.PIPE, text=True
    )


def _repro(workspace: Path, code: Path) -> dict[str, float]:
    """Seconds by stage, DVC's own work after each included."""
    seconds, stage, since = Counter(), "source", time.perf_counter()
    process = _run(workspace, code, "dvc", "repro")
    for line in process.stdout:
        if started := re.match(r"Running stage '(.+)':", line):
            print(line, end="", file=sys.stderr)
            seconds[stage] += time.perf_counter() - since
            stage, since = started[1], time.perf_counter()
    if process.wait():
        sys.exit(f"dvc repro failed in {workspace}.")
    seconds[stage] += time.perf_counter() - since
    return seconds


def measure(work: Path, commit: str | None, data: Path | None) -> dict[str, float]:
    name, code = commit or "checkout", _CHECKOUT
    if not (kept := work / f"{name}.json").exists():
        if commit:
            code = work / f"{commit}-code"
            code.mkdir()
            archive = subprocess.check_output(["git", "archive", commit], cwd=_CHECKOUT)
            subprocess.run(["tar", "-x", "-C", code], input=archive, check=True)
        _run(work, code, "cxrscribe", "init", name, *(["--data", str(data.resolve())] if data else [])).wait()
        seconds = _repro(work / name, code)
        seconds[_IDLE] = min(sum(_repro(work / name, code).values()) for _ in range(3))
        kept.write_text(json.dumps(seconds))
    return json.loads(kept.read_text())


def table(old: dict[str, float], new: dict[str, float], commit: str) -> str:
    whole = [stage for stage in new if stage != _IDLE]
    groups: dict[str, list[str]] = {}
    for stage in whole:
        groups.setdefault(stage if stage.startswith("train@") else stage.partition("@")[0], []).append(stage)
    groups |= {"stages of both": [stage for stage in whole if stage in old], "all": whole, _IDLE: [_IDLE]}
    rows = []
    for name, stages in groups.items():
        before, after = (sum(own.get(stage, 0) for stage in stages) for own in (old, new))
        rows.append([name, f"{before:.1f}", f"{after:.1f}", f"{after / before:.2f}" if before else ""])
    return tabulate(rows, ["Stage", f"{commit}, s", "Now, s", "Ratio"], "github", disable_numparse=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--data", type=Path, help="by default, the demo")
    parser.add_argument("--commit", default="a2605d6", help="by default, release 0.1")
    parser.add_argument("--only", choices=["commit", "checkout"], help="measure one, and print nothing")
    options = parser.parse_args()
    (work := options.work.resolve()).mkdir(parents=True, exist_ok=True)
    if options.only:
        measure(work, options.commit if options.only == "commit" else None, options.data)
    else:
        print(table(*(measure(work, own, options.data) for own in (options.commit, None)), options.commit))


if __name__ == "__main__":
    main()
