"""The BLEU column of the ReXrank leaderboard."""

from collections.abc import Sequence

from cxrscribe.evaluation.metrics.base import Metric


def _words(text: str) -> list[str]:
    """Only spaces separate words, so a comma or a line break stays in its word, as on the leaderboard."""
    return list(filter(None, text.lower().replace(".", " .").split(" ")))


class RexrankBleu(Metric):
    """Each report's own smoothed BLEU-2, where `bleu2` pools the n-grams of all reports."""

    name = "rexrank_bleu"
    title = "ReXrank BLEU"

    def score(self, predictions: Sequence[str], references: Sequence[str]) -> list[float]:
        from nltk.translate.bleu_score import SmoothingFunction, sentence_bleu

        smoothing = SmoothingFunction().method1
        return [
            sentence_bleu([_words(reference)], _words(prediction), (0.5, 0.5), smoothing)
            for prediction, reference in zip(predictions, references, strict=True)
        ]
