"""The constants of KCLVA's contrastive loss."""

from pydantic import Field, NonNegativeFloat, PositiveFloat

from cxrscribe.config.base import Fraction, Section


class ContrastiveParams(Section):
    temperature: PositiveFloat = 0.07
    """Temp_base of Eq. 23."""
    threshold: float = Field(0.3, ge=0, lt=1)
    """θ of Eq. 20–22: pairs more similar than this are positives."""
    reliability: Fraction = 0.7
    """γ₁ of Eq. 15 and 22."""
    diagonal: NonNegativeFloat = 1.0
    """λ_diag of Eq. 16."""
    margin: NonNegativeFloat = 0.2
    """m_base of Eq. 22."""
    positive_weight: NonNegativeFloat = 1.0
    """α₁ of Eq. 18–19."""
    negative_weight: NonNegativeFloat = 1.0
    """β₁ of Eq. 18–19."""
    softmax: bool = True
    """Positives compete with negatives in a softmax. false is Eq. 20–21 as printed, which collapse."""
