"""The demo corpus on disk, laid out as any user's manifest."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from random import Random

from PIL import Image

from cxrscribe.corpus.demo.cases import Case, cases
from cxrscribe.corpus.demo.frontal import draw_frontal
from cxrscribe.corpus.demo.lateral import draw_lateral
from cxrscribe.corpus.demo.reports import Report, write_report
from cxrscribe.imaging.views import View

_COLUMNS = ("study_id", "patient_id", "image", "view", "findings", "impression", "mesh", "indication")
_INDICATIONS = ("Cough.", "Chest pain.", "Shortness of breath.", "Fever.", "Before surgery.", "")


@dataclass(frozen=True)
class DemoStudy:
    case: Case
    images: dict[View, Image.Image]
    report: Report


def demo_studies(studies: int, seed: int) -> Iterator[DemoStudy]:
    """The same studies for the same seed. A longer series begins with the shorter one."""
    for number, case in enumerate(islice(cases(Random(seed)), studies)):
        # Separate streams, so that a change to the wording leaves the pictures alone.
        pictures, words = Random(f"{seed} {number} pictures"), Random(f"{seed} {number} words")
        images = {View.FRONTAL: draw_frontal(case, pictures), View.LATERAL: draw_lateral(case, pictures)}
        yield DemoStudy(case, images, write_report(case, words))


def write_demo(folder: Path, studies: int, seed: int) -> Path:
    """Write `images/*.png` and `manifest.csv`, with a row per image, and return the manifest's path."""
    (folder / "images").mkdir(parents=True, exist_ok=True)
    manifest = folder / "manifest.csv"
    with manifest.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(_COLUMNS)
        for number, study in enumerate(demo_studies(studies, seed), 1):
            ids = (f"demo{number:04d}", f"phantom{study.case.patient:04d}")
            text = (study.report.findings, study.report.impression, ";".join(study.report.mesh))
            indication = Random(f"{seed} {number} indication").choice(_INDICATIONS)
            for view, image in study.images.items():
                name = f"images/{ids[0]}_{view}.png"
                image.save(folder / name, compress_level=0)  # grain leaves little to compress
                table.writerow((*ids, name, view, *text, indication))
    return manifest
