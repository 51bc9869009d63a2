"""RadEval's metrics, which the `radeval` extra installs. Nothing is computed here."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import ClassVar

from cxrscribe.errors import CxrscribeError, first_line
from cxrscribe.evaluation.metrics.base import Metric, refuse_remote

PerSample = Callable[[list[str], list[str]], Sequence[float]]
"""From references and predictions, in RadEval's order."""


class RadEvalMetric(Metric):
    source: ClassVar[str]
    """The metric's name in RadEval."""
    key: ClassVar[str]
    """Which of its per-sample results is taken."""

    def __init__(self) -> None:
        self._references: dict[tuple[str, ...], list[str]] = {}
        with self._explained():
            self._scorer = self._load()

    def score(self, predictions: Sequence[str], references: Sequence[str]) -> Sequence[float]:
        # RadCliQ knows its references again by the list's `id`, so each list is kept, and made only once.
        kept = self._references.setdefault(tuple(references), list(references))
        with self._explained():
            return self._scorer(kept, list(predictions))

    def _load(self) -> PerSample:
        import radeval
        from radeval.metrics._registry import get_metric_class

        if get_metric_class(self.source).is_api_based:
            refuse_remote(self.name)
        # RadGraph, and so RadCliQ, imports itself in 2.2.1 under the package's former name.
        sys.modules.setdefault("RadEval", radeval)
        evaluator = radeval.RadEval(metrics=[self.source], per_sample=True, show_progress=False)
        return lambda references, predictions: evaluator(refs=references, hyps=predictions)[self.key]

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except ImportError as error:
            raise CxrscribeError(
                f'{self.name} needs RadEval ({first_line(error)}): pip install ".[radeval]" in the checkout.'
            ) from None
        except CxrscribeError:
            raise
        except Exception as error:  # it wraps a failed download in a bare Exception
            raise CxrscribeError(
                f"RadEval failed on {self.name} ({first_line(error)}): check that it can download its model."
            ) from None


class RadGraph(RadEvalMetric):
    """RG-ER: entities, and whether each has a relation, by RadGraph-XL."""

    name, title, source, key = "radgraph", "RadGraph-XL F1", "radgraph", "radgraph_partial"


class RadGraphOfRadCliQ(RadEvalMetric):
    """The mean of entity F1 and relation F1, which is how ReXrank defines its column."""

    name = source = key = "radgraph_radcliq"
    title = "RadGraph F1"


class RadCliQ(RadEvalMetric):
    """ReXrank shows 1 over its mean."""

    name, title, source, key = "radcliq", "RadCliQ-v1", "radcliq", "radcliq_v1"
    higher_is_better = False


class SembScore(RadEvalMetric):
    """RadEval has it as a part of RadCliQ, and not under a name of its own."""

    name, title = "sembscore", "SembScore"

    def _load(self) -> PerSample:
        from radeval.metrics.RadCliQv1.semb_score import semantic_embedding_scores

        return semantic_embedding_scores


class RaTEScore(RadEvalMetric):
    name = source = key = "ratescore"
    title = "RaTEScore"


class Green(RadEvalMetric):
    name = source = key = "green"
    title = "GREEN"


class SrrBert(RadEvalMetric):
    name, title, source, key = "srrbert", "SRR-BERT F1", "srrbert", "srrbert_weighted_f1"


class Temporal(RadEvalMetric):
    name, title, source, key = "temporal", "Temporal F1", "temporal", "temporal_f1"


class ModernBertScore(RadEvalMetric):
    name = source = key = "radeval_bertscore"
    title = "RadEval BERTScore"


class DistilBertScore(RadEvalMetric):
    name, title, source, key = "distilbert_bertscore", "DistilBERT BERTScore", "bertscore", "bertscore"


class Bleu(RadEvalMetric):
    name, title, source, key = "radeval_bleu", "RadEval BLEU", "bleu", "bleu"


class Rouge(RadEvalMetric):
    name, title, source, key = "radeval_rouge", "RadEval ROUGE-L", "rouge", "rougeL"
