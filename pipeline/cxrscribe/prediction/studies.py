"""Check and decode what `predict` is given. Nothing here loads a network, so a mistake is refused at once."""

import os
from collections.abc import Sequence
from pathlib import Path

from cxrscribe.errors import CxrscribeError
from cxrscribe.imaging.formats import looks_like_image
from cxrscribe.imaging.radiograph import Radiograph, read_radiograph
from cxrscribe.imaging.views import View, parse_view

ImagePath = str | os.PathLike[str]
Study = list[tuple[Path, Radiograph]]
MAX_IMAGES = 12


def images_below(folder: Path) -> list[Path]:
    if found := [path for path in sorted(folder.rglob("*")) if path.is_file() and looks_like_image(path)]:
        return found
    raise CxrscribeError(f"{folder} holds no PNG, JPEG, TIFF or DICOM image.")


def check_count(images: int) -> None:
    if not 0 < images <= MAX_IMAGES:
        raise CxrscribeError(
            f"A study has 1 to {MAX_IMAGES} images, not {images}: for several, use --each or --manifest."
        )


def read_study(images: Sequence[ImagePath], views: Sequence[str] | None, size: int) -> Study:
    """Decode one study's files and folders."""
    paths = [file for path in map(Path, images) for file in (images_below(path) if path.is_dir() else [path])]
    check_count(len(paths))
    labels = [views] if isinstance(views, str) else views or [View.UNKNOWN] * len(paths)
    if len(labels) != len(paths):
        raise CxrscribeError(
            f"There are {len(paths)} images but {len(labels)} views: give one view for each."
        )
    stated = zip(paths, map(stated_view, labels), strict=True)
    return [(path, read_radiograph(path, size, view)) for path, view in stated]


def stated_view(label: str) -> View:
    if (view := parse_view(label)) is None:
        raise CxrscribeError(f"{label!r} is not a view: use pa, ap, frontal, lateral or unknown.")
    return view


def views_used(study: Study) -> list[tuple[Path, View]]:
    return [(path, radiograph.view) for path, radiograph in study]
