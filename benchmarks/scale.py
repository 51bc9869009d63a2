"""Each stage's CPU time and memory on a synthetic corpus, and on a tenth of it. For Linux.

`python -m benchmarks.scale iu10` runs every stage on ten times IU X-ray, split 7:1:2, with the tests' tiny
random encoders, 64 px images, one epoch of small models and no METEOR.
`python -m benchmarks.scale mimic` runs the text stages, the similarity and a gallery search at MIMIC-CXR's
size, with random stand-ins for the sentence vectors.

Memory is the largest process's own. It leaves out mapped files, which the system gives up when it must.
"""

import argparse
import contextlib
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tabulate import tabulate

from benchmarks.generated import write_corpus
from cxrscribe.workspace.params import Params
from tests.pipeline import tiny

_RUN = Path(__file__).resolve().parents[1] / "pipeline" / "run.py"
_STAND_INS = Path(__file__).with_name("stand_ins.py")
_SIZES = {"iu10": (39_550, 74_700), "mimic": (227_835, 377_110)}
_ONE_EPOCH = {"epochs": 1, "batch_size": 64}


def _measure(folder: Path, script: Path, *arguments: str) -> tuple[float, float]:
    """CPU seconds and peak GB."""
    process, peak = subprocess.Popen([sys.executable, script, *arguments], cwd=folder, stdout=sys.stderr), 0
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        with contextlib.suppress(OSError, TypeError):
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak = max(peak, int(re.search(r"RssAnon:\s*(\d+)", status)[1]))
        time.sleep(0.02)
    if ended[1]:
        sys.exit(f"{' '.join(arguments)} failed.")
    seconds = ended[2].ru_utime + ended[2].ru_stime
    print(f"{' '.join(arguments)}: {seconds:.0f} s, {peak * 1024 / 1e9:.1f} GB", file=sys.stderr, flush=True)
    return seconds, peak * 1024 / 1e9


def _every_stage(folder: Path) -> dict[str, tuple[float, float]]:
    values = tiny.tiny_params(
        tiny.write_encoders(folder / "encoders"),
        data={"root": "corpus", "split": "random"},
        features={"size": 32},
        teaser={"train": _ONE_EPOCH},
        kclva={"train": _ONE_EPOCH | {"decoder_layers": 1, "fusion_layers": 1}, "generate": {"beams": 1}},
        scribe={"train": _ONE_EPOCH | {"min_studies": 10}},
        evaluate={"resamples": 1000},
    )
    tiny.write_params(folder, values)
    measured = {stage: _measure(folder, _RUN, stage) for stage in tiny.SHARED_STAGES}
    for stage in ("train", "generate", "evaluate", "bundle"):
        seconds, peaks = zip(*(_measure(folder, _RUN, stage, g) for g in Params().generators), strict=True)
        measured[f"{stage}, all five"] = sum(seconds), max(peaks)
    return measured | {stage: _measure(folder, _RUN, stage) for stage in ("compare", "inspect")}


def _text_stages(folder: Path) -> dict[str, tuple[float, float]]:
    tiny.write_params(folder, {"data": {"root": "corpus"}})
    measured = {stage: _measure(folder, _RUN, stage) for stage in ("source", "ingest", "preprocess")}
    _measure(folder, _STAND_INS, "images")
    measured["embed, less the encoder"] = _measure(folder, _STAND_INS, "embed")
    for stage in ("cohort", "partition", "terms", "similarity"):
        measured[stage] = _measure(folder, _RUN, stage)
    measured["1,000 batches' similarities"] = _measure(folder, _STAND_INS, "similarities")
    measured["gallery search, 32 studies"] = _measure(folder, _STAND_INS, "search")
    return measured


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("size", choices=_SIZES)
    parser.add_argument("--divisors", type=int, nargs="+", default=[10, 1], help="Of the corpus's size.")
    options = parser.parse_args()
    runs, header = [], ["Stage"]
    for divisor in options.divisors:
        studies, images = (count // divisor for count in _SIZES[options.size])
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            write_corpus(folder / "corpus", studies, images, pixels=options.size == "iu10")
            runs.append(_every_stage(folder) if options.size == "iu10" else _text_stages(folder))
        header += [f"CPU s, {studies:,} reports"]
    rows = [
        [name, *(f"{run[name][0]:.0f}" for run in runs), f"{gb:.1f}"] for name, (_, gb) in runs[-1].items()
    ]
    print(tabulate(rows, [*header, "Peak GB"], "github", disable_numparse=True))


if __name__ == "__main__":
    main()
