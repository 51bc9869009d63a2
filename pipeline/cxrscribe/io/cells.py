"""A table's cells as text, whatever type its format gave them."""

from cxrscribe.io.charset import decode

HEAD_ROWS = 50
"""The header is looked for among these."""

Row = tuple[int, list[str]]


class Unreadable(str):
    """Stands for a cell that holds no text, and says why. It is a fault only in a column that is read."""


def as_text(value: object) -> str:
    """A list gives a line to each item."""
    if isinstance(value, list) and not any(isinstance(item, list | dict) for item in value):
        return "\n".join(map(as_text, value))
    if isinstance(value, bytes) and (text := decode(value)) is not None:
        return text
    if isinstance(value, list | dict | bytes):
        return Unreadable("holds a structure where one text belongs: give the text")
    if isinstance(value, float):
        # Spreadsheets and pandas turn whole-number ids into floats.
        return "" if value != value else str(int(value)) if value.is_integer() else str(value)
    return "" if value is None else str(value).replace("\r\n", "\n").replace("\r", "\n")
