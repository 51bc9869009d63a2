"""The `compare` section: what joins our generators in the results table."""

from pydantic import Field, field_validator

from cxrscribe.config.base import Section

_LONGEST_NAME = 50


class CompareParams(Section):
    outside: dict[str, str] = Field(default={})
    """Other systems' predictions, as `name: path` of any file that `cxrscribe score` reads."""

    @field_validator("outside")
    @classmethod
    def _names_suit_tables(cls, outside: dict[str, str]) -> dict[str, str]:
        for name in outside:
            if not (name.strip() and name.isprintable() and len(name) <= _LONGEST_NAME):
                raise ValueError(f"rename {name!r} with one line of up to {_LONGEST_NAME} characters")
        return outside
