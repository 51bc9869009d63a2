"""Reports for many studies, where a bad file is noted and the rest go on."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from cxrscribe.corpus.requests import Request
from cxrscribe.errors import CxrscribeError
from cxrscribe.generators.common.report import Report
from cxrscribe.imaging.radiograph import read_radiograph
from cxrscribe.imaging.views import View
from cxrscribe.prediction.studies import Study, check_count, images_below

if TYPE_CHECKING:
    from cxrscribe.prediction.predictor import Predictor

_BATCH = 32


@dataclass(frozen=True)
class Outcome:
    study_id: str
    report: Report | None
    """None if no image of the study could be used."""
    problems: list[str]
    """Each names an image that was left out."""
    warnings: list[str]


def requests_for(paths: Sequence[Path], each: bool) -> list[Request]:
    """The named files are one study, and so are the images of each folder and subfolder."""
    studies: dict[Path, list[Path]] = defaultdict(list)
    first_file = next((path for path in paths if not path.is_dir()), Path())
    for path in paths:
        for file in images_below(path) if path.is_dir() else [path]:
            studies[file if each else file.parent if path.is_dir() else first_file].append(file)
    return [Request(str(name), files, [View.UNKNOWN] * len(files)) for name, files in studies.items()]


def predict_all(predictor: "Predictor", requests: Sequence[Request]) -> Iterator[Outcome]:
    """One outcome per request, in order."""
    for start in range(0, len(requests), _BATCH):
        batch = requests[start : start + _BATCH]
        decoded = [_decode(request, predictor.image_size) for request in batch]
        usable = [study for study, _ in decoded if study]
        reports = iter(predictor.write(usable) if usable else ())
        for request, (study, problems) in zip(batch, decoded, strict=True):
            report = next(reports) if study else None
            yield Outcome(
                request.study_id, report, problems, request.warnings + (report.warnings if report else [])
            )


def _decode(request: Request, size: int) -> tuple[Study, list[str]]:
    study, problems = [], list(request.problems)
    try:
        if request.images:
            check_count(len(request.images))
    except CxrscribeError as error:
        return [], [*problems, str(error)]
    for path, view in zip(request.images, request.views, strict=True):
        try:
            study.append((path, read_radiograph(path, size, view)))
        except CxrscribeError as error:
            problems.append(str(error))
    return study, problems
