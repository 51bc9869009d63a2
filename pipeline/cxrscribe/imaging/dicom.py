"""DICOM radiographs as a viewer shows them (DICOM PS3.3 C.11), through pydicom."""

from pathlib import Path

import numpy as np
import pydicom
from PIL import Image
from pydicom.dataset import Dataset

from cxrscribe.imaging.compression import check_inflated_size, stored_values
from cxrscribe.imaging.formats import UnusableImage, check_dimensions
from cxrscribe.imaging.lookup import palette_colours, shown_values
from cxrscribe.imaging.picture import Picture, stretch
from cxrscribe.imaging.views import View, parse_view

# Besides projection radiography, the codes that film scanners and format converters write.
_RADIOGRAPHS = frozenset({"CR", "DX", "DR", "RG", "XR", "RF", "SC", "OT", ""})
_PIXEL_KEYWORDS = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")
_DEFERRED_BYTES = 2**20


def read_dicom(path: Path) -> Picture:
    """Decode a single-frame radiograph to the full 8-bit range."""
    check_inflated_size(path)
    dataset = pydicom.dcmread(path, force=True, defer_size=_DEFERRED_BYTES)
    _check_header(dataset)
    view = parse_view(str(dataset.get("ViewPosition") or "")) or View.UNKNOWN
    stored = stored_values(dataset, path)
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        stored = palette_colours(stored, dataset)
    if stored.ndim == 3:
        colour = stretch(stored.reshape(len(stored), -1)).reshape(stored.shape)
        return Picture(Image.fromarray(colour), view)
    grey, warnings = _displayed(stored, dataset)
    return Picture(Image.fromarray(grey), view, warnings)


def _check_header(dataset: Dataset) -> None:
    modality = str(dataset.get("Modality") or "").strip().upper()
    if modality not in _RADIOGRAPHS:
        raise UnusableImage(f"has DICOM modality {modality!r}, not a radiograph's: use a CR or DX image")
    frames = int(dataset.get("NumberOfFrames") or 1)
    if frames > 1:
        raise UnusableImage(f"holds {frames} frames: save each radiograph as a file of its own")
    if not dataset.get("Rows") or not any(keyword in dataset for keyword in _PIXEL_KEYWORDS):
        raise UnusableImage("is DICOM without pixel data, or is truncated: export the image again")
    check_dimensions(dataset.Columns, dataset.Rows)


def _displayed(stored: np.ndarray, dataset: Dataset) -> tuple[np.ndarray, tuple[str, ...]]:
    """Rescale, window, stretch and turn bones bright. Padding becomes black."""
    padding = _padding(stored, dataset)
    if padding.any() and not padding.all():
        # Padding often lies far outside the data, where it would use up the range.
        stored = np.where(padding, stored[~padding].min(), stored)
    values, warnings = shown_values(stored, dataset)
    grey = stretch(values)
    # The two tags state one inversion: a DX image that has the first also has the second.
    if dataset.PhotometricInterpretation == "MONOCHROME1" or dataset.get("PresentationLUTShape") == "INVERSE":
        grey = 255 - grey
    grey[padding] = 0
    return grey, warnings


def _padding(stored: np.ndarray, dataset: Dataset) -> np.ndarray:
    value, limit = dataset.get("PixelPaddingValue"), dataset.get("PixelPaddingRangeLimit")
    if not isinstance(value, int):
        return np.zeros(stored.shape, bool)
    low, high = sorted((value, limit if isinstance(limit, int) else value))
    return (stored >= low) & (stored <= high)
