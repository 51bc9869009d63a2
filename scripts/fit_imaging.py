"""Fit the constants that recognise a radiograph and its view, or score them on held-out studies.

python -m scripts.fit_imaging fit /path/to/iu-xray
python -m scripts.fit_imaging score /path/to/iu-xray --split val
"""

import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import typer
from PIL import Image
from sklearn.linear_model import LogisticRegression

from cxrscribe.corpus.demo.writer import demo_studies
from cxrscribe.imaging import fitted
from cxrscribe.imaging.recognition import measure, recognise
from cxrscribe.imaging.views import View
from scripts.decoys import DECOYS, clouds, scene
from scripts.labelled_views import CHANGES, labelled_images, reframed, reshaped, retoned

_FIT_SEED, _SCORE_SEED = 1001, 0
_TEXTURE_MARGIN = 0.12  # of the range that the training pictures span

app = typer.Typer(help=__doc__, add_completion=False)


@app.command()
def fit(root: Path) -> None:
    """Rewrite `imaging/fitted.py` from IU X-ray's training studies, phantoms and decoys."""
    measured = [(*measure(image), view) for image, view in _training_pictures(root)]
    shape, grain, views = map(np.array, zip(*measured, strict=True))
    chest = views != View.UNKNOWN.value
    least, most = grain[chest].min(axis=0), grain[chest].max(axis=0)
    least, most = least - _TEXTURE_MARGIN * (most - least), most + _TEXTURE_MARGIN * (most - least)
    # The linear scores are spent on the decoys that the texture limits let through.
    decoy = ~chest & ((least <= grain) & (grain <= most)).all(axis=1)
    frontal, lateral, both = (
        views == View.FRONTAL.value,
        views == View.LATERAL.value,
        np.hstack([shape, grain]),
    )
    constants = {
        "FRONTAL_OVER_LATERAL": _logistic(shape[frontal], shape[lateral]),
        "FRONTAL_OVER_DECOY": _logistic(both[frontal], both[decoy]),
        "LATERAL_OVER_DECOY": _logistic(both[lateral], both[decoy]),
        "LEAST_TEXTURE": least,
        "MOST_TEXTURE": most,
    }
    lines = ['"""Written by `scripts/fit_imaging.py`. Fit again after any change to the measures."""', ""]
    lines.append("# fmt: off")
    for name, values in constants.items():
        numbers = " ".join(f"{value:.3f}," for value in values)
        lines += [f"{name} = (", textwrap.indent(textwrap.fill(numbers, 100), "    "), ")"]
    Path(fitted.__file__).write_text("\n".join(lines) + "\n", encoding="utf-8")


@app.command()
def score(root: Path, split: str = "val") -> None:
    """Print how many views are wrong, and how many pictures are flagged as no chest radiograph."""
    rng = np.random.default_rng(_SCORE_SEED)
    labelled = list(labelled_images(root, split))
    print("| Pictures | Count | Wrong view | Flagged |\n|---|---|---|---|")
    _print_row(f"IU {split}", labelled)
    for change in CHANGES:
        _print_row(f"IU {split}, {change.__name__}", ((change(image, rng), view) for image, view in labelled))
    _print_row("phantoms", _phantoms(300, _SCORE_SEED))
    for decoy in DECOYS:
        _print_row(decoy.__name__, ((decoy(rng), View.UNKNOWN) for _ in range(100)))


def _training_pictures(root: Path) -> Iterator[tuple[Image.Image, View]]:
    """Decoys have the view `unknown`."""
    rng = np.random.default_rng(_FIT_SEED)
    for image, view in labelled_images(root, "train"):
        yield image, view
        yield reshaped(retoned(reframed(image, rng), rng), rng), view
    yield from _phantoms(150, _FIT_SEED)
    for decoy in 60 * DECOYS + 400 * (scene, scene, scene, clouds):
        yield reshaped(decoy(rng), rng), View.UNKNOWN


def _phantoms(studies: int, seed: int) -> Iterator[tuple[Image.Image, View]]:
    return ((image, view) for study in demo_studies(studies, seed) for view, image in study.images.items())


def _logistic(positives: np.ndarray, negatives: np.ndarray) -> np.ndarray:
    """Weights, then the bias."""
    labels = np.repeat([True, False], [len(positives), len(negatives)])
    model = LogisticRegression(C=10, solver="newton-cholesky").fit(np.vstack([positives, negatives]), labels)
    return np.append(model.coef_, model.intercept_)


def _print_row(name: str, pictures: Iterable[tuple[Image.Image, View]]) -> None:
    results = [(recognise(image), view) for image, view in pictures]
    wrong = [result.view is not view for result, view in results if view is not View.UNKNOWN]
    flagged = sum(result.doubt is not None for result, _ in results)
    print(f"| {name} | {len(results)} | {sum(wrong) if wrong else ''} | {flagged} |")


if __name__ == "__main__":
    app()
