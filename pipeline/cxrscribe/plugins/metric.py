"""What a metric is written with."""

from cxrscribe.evaluation.metrics.base import Metric

__all__ = ["Metric"]
