"""The `similarity` section: how alike two radiographs are, going by their reports."""

from pydantic import Field

from cxrscribe.config.base import Section


class SimilarityParams(Section):
    """Similarity of terms and of radiographs (KCLVA Eq. 1)."""

    normal_weight: float = Field(default=0.03, gt=0, le=1)
    """Weight of a normal statement or a denial, where a finding or device that is there weighs 1."""
    anatomy_weight: float = Field(default=0.006, gt=0, le=1)
    """Weight of a mention of anatomy."""
    dense_limit: int = Field(default=10_000, ge=0)
    """The whole radiograph × radiograph matrix is written too, for up to this many images."""
