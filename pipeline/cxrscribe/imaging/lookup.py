"""DICOM's steps from stored values to shown ones (PS3.3 C.11): lookup tables, the rescale and the window.

pydicom's own lookup holds its indices in the table's type, so that 8-bit entries scramble deeper data,
and it refuses tables that viewers accept.
"""

from collections.abc import Sequence

import numpy as np
from pydicom.dataset import Dataset
from pydicom.pixels import apply_color_lut, apply_windowing

from cxrscribe.errors import first_line
from cxrscribe.imaging.picture import sample

_FAULTS = (ValueError, TypeError, IndexError, AttributeError)
_MOST_CLIPPED = 0.9
_MOST_MISSING = 0.01  # of a table's entries: writers miscount by one
_WORD = 2**16


def shown_values(stored: np.ndarray, dataset: Dataset) -> tuple[np.ndarray, tuple[str, ...]]:
    """Apply the modality LUT or rescale, then the first VOI LUT or window.

    A step that is broken, as converters often leave it, gives way to the other one with a warning.
    """
    values, warnings = stored, []
    for alternatives in (
        {"modality LUT": _modality_table, "rescale": _rescale},
        {"VOI LUT": _voi_table, "window": _window},
    ):
        for name, step in alternatives.items():
            try:
                result = step(values, dataset)
            except _FAULTS as error:
                warnings.append(f"its DICOM {name} is invalid and was ignored ({first_line(error)})")
                continue
            if result is None:
                continue
            if _clipped_share(result) > _MOST_CLIPPED >= _clipped_share(values):
                warnings.append(f"its DICOM {name} hides the picture and was ignored")
                continue
            values = result
            break
    return values, tuple(warnings)


def palette_colours(stored: np.ndarray, dataset: Dataset) -> np.ndarray:
    """[H, W, 3] in RGB."""
    if "RedPaletteColorLookupTableData" not in dataset:  # it is stored in segments
        return apply_color_lut(stored, dataset)[..., :3]
    tables = [f"{colour}PaletteColorLookupTable" for colour in ("Red", "Green", "Blue")]
    return np.dstack(
        [_look_up(stored, dataset.get(f"{t}Descriptor"), dataset.get(f"{t}Data"), dataset) for t in tables]
    )


def _modality_table(values: np.ndarray, dataset: Dataset) -> np.ndarray | None:
    return _first_table(values, dataset, "ModalityLUTSequence")


def _voi_table(values: np.ndarray, dataset: Dataset) -> np.ndarray | None:
    return _first_table(values, dataset, "VOILUTSequence")


def _first_table(values: np.ndarray, dataset: Dataset, keyword: str) -> np.ndarray | None:
    tables = [item for item in dataset.get(keyword) or () if item.get("LUTData")]
    return _look_up(values, tables[0].LUTDescriptor, tables[0].LUTData, dataset) if tables else None


def _rescale(values: np.ndarray, dataset: Dataset) -> np.ndarray | None:
    # Anonymisers leave the tags in place but empty.
    slope, intercept = float(dataset.get("RescaleSlope") or 1), float(dataset.get("RescaleIntercept") or 0)
    return None if (slope, intercept) == (1, 0) else values * slope + intercept


def _window(values: np.ndarray, dataset: Dataset) -> np.ndarray | None:
    if dataset.get("WindowCenter") is None or dataset.get("WindowWidth") is None:
        return None
    # Given the rescale too, pydicom would apply it to its output, where a negative slope inverts the picture.
    window = Dataset()
    window.add(dataset["WindowCenter"])
    window.add(dataset["WindowWidth"])
    window.VOILUTFunction = dataset.get("VOILUTFunction") or "LINEAR"
    window.PhotometricInterpretation, window.PixelRepresentation = "MONOCHROME2", 0
    window.BitsStored = dataset.get("BitsStored") or 16
    return apply_windowing(values, window)


def _look_up(
    values: np.ndarray, descriptor: Sequence[int], data: bytes | Sequence[int], dataset: Dataset
) -> np.ndarray:
    """Values beyond either end of the table take the entry at that end."""
    count, first, bits = descriptor
    table = _entries(data, count % _WORD or _WORD, bits, big_endian=dataset.original_encoding[1] is False)
    first %= _WORD
    # Files often misstate or omit whether this number is signed. The reading nearer the data is meant.
    if first >= _WORD / 2 and np.median(sample(values)) < first + (len(table) - _WORD) / 2:
        first -= _WORD
    indices = (np.rint(values) if values.dtype.kind == "f" else values).astype(np.int32)
    indices -= first
    return table.take(indices, mode="clip")


def _entries(data: bytes | Sequence[int], count: int, bits: int, big_endian: bool) -> np.ndarray:
    """Entries take a word each, whatever their depth, except that 8-bit ones may lie two to a word."""
    if isinstance(data, bytes):
        table = np.frombuffer(data, ">u2" if big_endian else "<u2", len(data) // 2).astype("<u2")
    else:
        table = np.array(data, ndmin=1).astype("<u2")
    if bits <= 8 and len(table) <= (count + 1) // 2:
        table = table.view(np.uint8)
    if len(table) < count - max(1, _MOST_MISSING * count):
        raise ValueError(f"it holds {len(table)} of its {count} entries")
    return table[:count]


def _clipped_share(values: np.ndarray) -> float:
    values = sample(values)
    return float(np.mean((values == values.min()) | (values == values.max())))
