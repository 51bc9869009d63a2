"""The view to use and what to warn of, from the caller's word, the DICOM header and the pixels."""

from cxrscribe.imaging.recognition import Recognition
from cxrscribe.imaging.views import View

# Certainties, chosen on the validation patients.
_TO_OVERRULE_HEADER = 0.9
_TO_STAND_ALONE = 0.8
_TURNS = {1: "90 degrees anticlockwise", 2: "180 degrees (upside down)", 3: "90 degrees clockwise"}


def verdict(stated: View, header: View, seen: Recognition) -> tuple[View, tuple[str, ...]]:
    view, warnings = _settle_view(stated, header, seen)
    if seen.doubt:
        return view, (f"it does not look like a chest radiograph: {seen.doubt}",)
    if seen.negative:
        warnings.append("it looks like a negative, with dark bones, and is used as it is: invert it")
    if seen.turns:
        warnings.append(f"it looks turned by {_TURNS[seen.turns]}, and is used as it is: rotate it upright")
    return view, tuple(warnings)


def _settle_view(stated: View, header: View, seen: Recognition) -> tuple[View, list[str]]:
    """The caller wins, then pixels that are sure, then the header, which is often wrong, then the pixels."""
    view, warnings = seen.view, []
    if stated is not View.UNKNOWN:
        view = stated
        if stated.is_frontal != seen.view.is_frontal:
            warnings.append(f"it is listed as {stated} but looks {seen.view}; the listed view is used")
    elif header is View.UNKNOWN:
        if seen.certainty < _TO_STAND_ALONE:
            warnings.append(f"its view is unclear and was taken as {view}: state it if that is wrong")
    elif header.is_frontal != seen.view.is_frontal and (seen.doubt or seen.certainty < _TO_OVERRULE_HEADER):
        view = header
        warnings.append(f"it might be {seen.view}, but its DICOM header says {header}; the header is used")
    if not warnings and header is not View.UNKNOWN and header.is_frontal != view.is_frontal:
        warnings.append(f"its DICOM header says {header} but it looks {seen.view}; the header is ignored")
    # Only the header tells `pa` from `ap`.
    return header if view is View.FRONTAL and header.is_frontal else view, warnings
