"""What a user is told when the indication does not suit the bundle."""

from collections import Counter
from collections.abc import Sequence

UNUSED = "this model does not use the indication, so it is ignored"
LACKING = (
    "this model was trained with the indication, and has none here, so it may do worse than its card says"
)
WARNINGS = (UNUSED, LACKING)


def summarise(warnings: Sequence[Sequence[str]]) -> list[str]:
    """From each study's warnings: those on the indication, once each."""
    counts = Counter(warning for own in warnings for warning in own if warning in WARNINGS)
    return [f"For {count:,} of {len(warnings):,} studies, {warning}." for warning, count in counts.items()]
