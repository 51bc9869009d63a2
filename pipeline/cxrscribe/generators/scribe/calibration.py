"""Turn held-out scores into probabilities, and choose where to report a finding."""

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

_STRENGTH = 0.3


def fit_logistic(inputs: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Weights for the raw (samples, inputs), then the intercept. With one class only: its smoothed rate."""
    if labels.all() or not labels.any():
        return np.array([*np.zeros(inputs.shape[1]), np.log((labels.sum() + 1) / ((~labels).sum() + 1))])
    mean, scale = inputs.mean(axis=0), inputs.std(axis=0) + 1e-8
    model = LogisticRegression(C=_STRENGTH).fit((inputs - mean) / scale, labels)
    weights = model.coef_[0] / scale
    return np.array([*weights, model.intercept_[0] - weights @ mean])


def cross_fitted(inputs: np.ndarray, labels: np.ndarray, usable: np.ndarray, fold: np.ndarray) -> np.ndarray:
    """Each sample's probability by weights from the other folds, so that fitting them flatters no AUROC."""
    logits = np.zeros(len(inputs))
    for own in (fold == number for number in np.unique(fold)):
        weights = fit_logistic(inputs[usable & ~own], labels[usable & ~own])
        logits[own] = inputs[own] @ weights[:-1] + weights[-1]
    return expit(logits)


def best_threshold(probabilities: np.ndarray, labels: np.ndarray) -> float:
    """Half the best micro F1 of any threshold.

    For calibrated probabilities that is where F1 peaks (Lipton et al., 2014), and it is far steadier than
    the peak's own position.
    """
    hits = np.cumsum(labels.ravel()[np.argsort(-probabilities.ravel(), kind="stable")])
    return float((hits / (np.arange(1, len(hits) + 1) + labels.sum())).max())
