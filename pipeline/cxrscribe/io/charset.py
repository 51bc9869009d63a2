"""Text files in the encodings that editors and spreadsheets save."""

import codecs
import re
import unicodedata

# UTF-32's little-endian mark begins with UTF-16's, so it is tried first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f]")
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")
_PLAIN: dict[int, int | None] = {
    **dict.fromkeys([*range(0x09), *range(0x0E, 0x20), 0xAD, 0x200B, 0x200E, 0x200F, 0x2060, 0xFEFF]),
    **dict.fromkeys([0xA0, *range(0x2000, 0x200B), 0x202F, 0x3000], ord(" ")),
    **{wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)},
    **dict.fromkeys(range(0xD800, 0xE000), 0xFFFD),  # halves of surrogate pairs, which JSON can spell
}


def _as_windows(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("cxrscribe-windows", _as_windows)


def decode(content: bytes) -> str:
    """Decode UTF-8, -16 or -32, with lines ending in `\\n`. Any other byte counts as Windows-1252."""
    encoding = next((name for mark, name in _MARKS if content.startswith(mark)), None)
    head = content[:200]
    if encoding is None and head.count(0) > len(head) // 3:
        encoding = "utf-16-le" if head[1::2].count(0) > head[::2].count(0) else "utf-16-be"
    text = content.decode(encoding, "replace") if encoding else content.decode("utf-8", "cxrscribe-windows")
    # Joined files keep a mark at each seam, and DOS tools end a file with Ctrl-Z.
    return text.replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a\x00")


def tidy(text: str) -> str:
    """Strip text and spell alike what looks alike: odd spaces, wide letters, accents, control codes."""
    if text.isascii() and text.isprintable():
        return text.strip()
    return unicodedata.normalize("NFC", _COLOUR_CODE.sub("", text).translate(_PLAIN)).strip()


def is_binary(text: str) -> bool:
    """Whether decoded bytes were no text at all. An export's stray NUL does not count."""
    head = text[:4096].replace("\x00" * 2, "")  # padding
    return text.startswith(("%PDF", "{\\rtf", "PK\x03")) or len(_CONTROL.findall(head)) > 2 + len(head) // 20
