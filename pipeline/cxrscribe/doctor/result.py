"""One line of what the doctor prints."""

from dataclasses import dataclass
from typing import Literal, Self

from cxrscribe.errors import CxrscribeError, first_line


@dataclass(frozen=True)
class Check:
    subject: str
    said: str
    status: Literal["ok", "note", "FAILED"] = "ok"

    @classmethod
    def failed(cls, subject: str, error: Exception) -> Self:
        kind = "" if isinstance(error, CxrscribeError) else f"{type(error).__name__}: "
        return cls(subject, kind + first_line(error), "FAILED")

    def __str__(self) -> str:
        return f"{self.status:6}  {self.subject}: {self.said}"
