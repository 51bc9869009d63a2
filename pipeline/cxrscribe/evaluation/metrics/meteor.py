"""METEOR 1.5 as pycocoevalcap runs it, and NLTK's different metric of the same name."""

import gzip
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cxrscribe.errors import CxrscribeError
from cxrscribe.evaluation.metrics.java import run_java
from cxrscribe.evaluation.metrics.overlap import Tokens
from cxrscribe.evaluation.metrics.paraphrases import usable_paraphrases

_JAR = "meteor/meteor-1.5.jar"
# Meteor's parameters for English, and its weights for exact, stem, synonym and paraphrase matches.
_ALPHA, _BETA, _GAMMA, _DELTA = 0.85, 0.2, 0.6, 0.75
_STAGE_WEIGHTS = np.array([1.0, 0.6, 0.8, 0.6])
# Meteor's 23 statistics. Each pair is (prediction, reference); matches are [stage, content|function, pair].
_LENGTHS, _FUNCTION_WORDS, _MATCHES, _CHUNKS, _MATCHED = (
    slice(2),
    slice(2, 4),
    slice(4, 20),
    20,
    slice(21, 23),
)


def _line(tokens: Tokens) -> str:
    """Three bars separate the fields of Meteor's input."""
    return " ".join(tokens).replace("|||", "").replace("  ", " ")


def meteor_statistics(predictions: Sequence[Tokens], references: Sequence[Tokens]) -> np.ndarray:
    """[reports, 23] statistics that add up over reports. Raises JavaError without a working Java."""
    pairs = [(_line(p), _line(r)) for p, r in zip(predictions, references, strict=True)]
    distinct = list(dict.fromkeys(pairs))
    texts = sorted({text for pair in distinct for text in pair})
    normalised = run_java(_JAR, ["edu.cmu.meteor.util.Normalizer", "en", "true"], texts)
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder) / "paraphrases.gz"
        paraphrases = usable_paraphrases(map(str.lower, normalised))
        table.write_bytes(gzip.compress(paraphrases.encode(), compresslevel=1))
        answers = run_java(
            _JAR,
            ["Meteor", "-", "-", "-stdio", "-l", "en", "-norm", "-a", str(table)],
            [f"SCORE ||| {reference} ||| {prediction}" for prediction, reference in distinct],
        )
    answer = dict(zip(distinct, answers, strict=True))
    rows = np.array([answer[pair].split() for pair in pairs], dtype=float)
    # A report matched whole and in one piece bears no fragmentation penalty.
    rows[(rows[:, _MATCHED] == rows[:, _LENGTHS]).all(axis=1) & (rows[:, _CHUNKS] == 1), _CHUNKS] = 0
    return rows


def meteor_from_statistics(totals: np.ndarray) -> np.ndarray:
    """[..., 23] sums of `meteor_statistics` to [...] scores."""
    matches = totals[..., _MATCHES].reshape(*totals.shape[:-1], 4, 2, 2)
    matched = np.einsum("...swp,s,w->...p", matches, _STAGE_WEIGHTS, np.array([_DELTA, 1 - _DELTA]))
    function_words = totals[..., _FUNCTION_WORDS]
    length = _DELTA * (totals[..., _LENGTHS] - function_words) + (1 - _DELTA) * function_words
    with np.errstate(divide="ignore", invalid="ignore"):
        precision, recall = np.moveaxis(matched / length, -1, 0)
        mean = precision * recall / (_ALPHA * precision + (1 - _ALPHA) * recall)
        fragmentation = totals[..., _CHUNKS] / totals[..., _MATCHED].mean(axis=-1)
    return np.nan_to_num(mean * (1 - _GAMMA * fragmentation**_BETA))


def nltk_meteor_scores(predictions: Sequence[Tokens], references: Sequence[Tokens]) -> np.ndarray:
    """[reports] scores by NLTK, whose older parameters give about twice Meteor 1.5's score."""
    from nltk.translate.meteor_score import single_meteor_score

    try:
        return np.array([single_meteor_score(r, p) for p, r in zip(predictions, references, strict=True)])
    except LookupError:
        raise CxrscribeError(
            "NLTK's METEOR needs WordNet: run `python -m nltk.downloader wordnet omw-1.4`."
        ) from None
