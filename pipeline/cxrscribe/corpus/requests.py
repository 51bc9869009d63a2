"""The studies to report on, from a manifest of `study_id,image[,view][,indication]` that needs no reports."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from cxrscribe.corpus.columns import UNKNOWN_VIEW, ManifestRow, image_cells, read_rows
from cxrscribe.corpus.files import FileFinder
from cxrscribe.errors import CxrscribeError
from cxrscribe.imaging.views import View
from cxrscribe.text.indication import plain_indication


@dataclass
class Request:
    """`images` holds the files that exist, and `views[i]` is the stated view of `images[i]`.

    Each of the `problems` names a row whose image is lacking. A request with no image has at least one.
    The `warnings` cost no image.
    """

    study_id: str
    images: list[Path] = field(default_factory=list)
    views: list[View] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    indication: str = ""


def read_requests(path: Path, image_root: Path | None = None) -> list[Request]:
    return requests_of(path, read_rows(path, {}), FileFinder((image_root or path.parent).absolute()))


def requests_of(path: Path, rows: Iterable[ManifestRow], finder: FileFinder) -> list[Request]:
    """One request per study, in the manifest's order. Rows with no study id gather under the id ""."""
    requests: dict[str, Request] = {}
    first_rows: dict[str, str] = {}
    for row in rows:
        request = requests.setdefault(row.study_id, Request(row.study_id))
        first_rows.setdefault(row.study_id, row.origin)
        if row.fault:
            request.problems.append(f"{row.origin}: {row.fault}")
            continue
        request.indication = request.indication or plain_indication(*row.indications)
        for cell in image_cells(row, finder):
            if cell.fault:
                request.problems.append(f"{row.origin}: {cell.fault} ({cell.written})")
            elif Path(cell.path) not in request.images:
                request.images.append(Path(cell.path))
                request.views.append(cell.view or View.UNKNOWN)
                if cell.view is None:
                    request.warnings.append(f"{row.origin}: {UNKNOWN_VIEW} ({cell.label!r})")
    if not requests:
        raise CxrscribeError(f"{path} has no rows: list one image in each row under the header.")
    for request in requests.values():
        if not request.images and not request.problems:
            request.problems.append(f"{first_rows[request.study_id]}: no image is named")
    return list(requests.values())
