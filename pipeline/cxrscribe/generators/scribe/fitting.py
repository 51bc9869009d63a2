"""Fit Scribe on a corpus. Its findings, sentences and threshold all come from that corpus."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import CountVectorizer
from torch import Tensor

from cxrscribe.errors import CxrscribeError
from cxrscribe.generators.common.base import Blueprint, Loop
from cxrscribe.generators.common.materials import Materials, Split
from cxrscribe.generators.scribe.calibration import best_threshold, fit_logistic
from cxrscribe.generators.scribe.claims import Hierarchy, count_claims, finding_of, is_detail
from cxrscribe.generators.scribe.composer import Composer
from cxrscribe.generators.scribe.evidence import statement_table
from cxrscribe.generators.scribe.network import ScribeNetwork
from cxrscribe.generators.scribe.objective import HeadsObjective
from cxrscribe.generators.scribe.params import ScribeTrain
from cxrscribe.generators.scribe.pool import build_pool
from cxrscribe.generators.scribe.probe import describe, fit_probe
from cxrscribe.text.protocols import r2gen_tokens

_STYLES = 24
_BANK = 4096
_STARTS, _START_NEIGHBOURS = 24, 100
_WHITENING_SAMPLES = 192


@dataclass(frozen=True)
class HeldOut:
    """For each training sample, what the members that never saw its patient made of it."""

    fold: np.ndarray
    labels: Tensor
    scores: Tensor
    logits: Tensor
    bank: np.ndarray
    """The samples whose reports form the bank."""


def fit_scribe(
    materials: Materials, params: ScribeTrain, loop: Loop
) -> tuple[ScribeNetwork, Blueprint, HeldOut]:
    train = materials.train
    hierarchy = Hierarchy(materials.table("terms", "concepts"))
    reports = _claims(materials, train, hierarchy)
    counts = count_claims(dict(zip(train.study_ids, reports, strict=True)).values())
    claims = sorted(
        (c for c, count in counts.items() if count >= params.min_studies), key=lambda c: (is_detail(c), c)
    )
    if not claims:
        raise CxrscribeError(
            f"No finding occurs in {params.min_studies} training studies: lower scribe.train.min_studies."
        )
    fold = _folds(train.patient_ids, params)
    texts = [" ".join(r2gen_tokens(reference)) for reference in train.references]
    bank = np.sort(np.random.default_rng(params.seed).permutation(len(texts))[:_BANK])
    style = _styles(texts, params.seed)

    sentences, terms = materials.table("preprocess", "sentences"), materials.table("terms", "terms")
    conflicts = materials.table("terms", "conflicts")
    pool = build_pool(sentences, terms, conflicts, hierarchy, set(claims), params.normal_sentences)
    tables = {
        "gallery": pool,
        "bank": pd.DataFrame({"tokens": [texts[sample] for sample in bank]}),
        "statements": statement_table(
            set(pool["statements"].explode()), conflicts, hierarchy, reports, claims
        ),
    }
    # A detail too rare to learn is as likely as it is frequent among the studies with its finding.
    unlearned = sorted(set(pool["claims"].explode().dropna()) - set(claims))
    rates = {claim: counts[claim] / counts[finding_of(claim)] for claim in unlearned}
    facts = {"claims": claims, "detail_rates": rates, "styles": style.shape[1]}
    blueprint = Blueprint(materials.encoder, facts, tables)
    network = ScribeNetwork(params, blueprint)
    labels, findings = _labels(reports, claims), len(network.findings)

    network.vision.prepare(train.images)
    sample = train.images.batch(bank[:: -(-len(bank) // _WHITENING_SAMPLES)].tolist())
    network.heads.prepare(network.vision(sample)[:, 1:], sample.lateral, labels[:, :findings].mean(dim=0))
    val_labels = _labels(_claims(materials, materials.val, hierarchy), network.findings)
    objective = HeadsObjective(network, labels[:, :findings], fold, materials.val.images, val_labels)
    loop(objective, train.images, params)

    with torch.no_grad():
        batches = train.images.batches(network.probe.device)
        logits = torch.cat([objective.logits(b)[fold[b.samples], np.arange(len(b))] for b in batches])
        targets = torch.cat([labels, labels.amax(dim=1, keepdim=True), style], dim=1)
        probe = fit_probe(
            lambda b: describe(network.vision(b), b, params.grid), train.images, targets, fold, findings
        )
    network.probe.copy_(probe.weights)
    held_out = HeldOut(fold, labels, probe.held_out, logits, bank)
    blueprint.facts["threshold"] = calibrate(network, held_out)
    network.bank_style.copy_(probe.held_out[bank, len(claims) + 1 :])
    blueprint.facts["starts"] = _starts(network, Composer(pool, tables["bank"]["tokens"]))
    return network, blueprint, held_out


def calibrate(network: ScribeNetwork, held_out: HeldOut) -> float:
    """Calibrate a finding on all studies and a detail on those with its finding, and give the threshold."""
    inputs, labels = (
        network.evidence_for(held_out.scores, held_out.logits).numpy(),
        held_out.labels.bool().numpy(),
    )
    for claim, (name, parent) in enumerate(zip(network.claims, network.parents, strict=True)):
        rows = labels[:, parent] if is_detail(name) else slice(None)
        network.calibration[claim] = torch.from_numpy(fit_logistic(inputs[rows, claim], labels[rows, claim]))
    findings = slice(len(network.findings))
    probabilities = network.calibrated(held_out.scores, held_out.logits).numpy()
    return best_threshold(probabilities[:, findings], labels[:, findings])


def _claims(materials: Materials, split: Split, hierarchy: Hierarchy) -> list[set[str]]:
    by_study = hierarchy.claims(materials.table("terms", "terms", split), "study_id")
    return [by_study.get(study, set()) for study in split.study_ids]


def _labels(reports: list[set[str]], claims: list[str]) -> Tensor:
    return torch.from_numpy(np.array([[claim in own for claim in claims] for own in reports], np.float32))


def _folds(patients: list[str], params: ScribeTrain) -> np.ndarray:
    distinct, patient = np.unique(patients, return_inverse=True)
    if len(distinct) < params.folds:
        raise CxrscribeError(
            f"scribe.train.folds is {params.folds}, but training has {len(distinct)} patients: lower it."
        )
    return np.random.default_rng(params.seed).permutation(len(distinct))[patient] % params.folds


def _styles(texts: list[str], seed: int) -> Tensor:
    """The main axes along which reports differ in their words and word pairs."""
    grams = CountVectorizer(
        token_pattern=r"\S+", ngram_range=(1, 2), binary=True, max_features=5000
    ).fit_transform(texts)
    axes = TruncatedSVD(min(_STYLES, min(grams.shape) - 1), random_state=seed)
    return torch.from_numpy(axes.fit_transform(grams.astype(np.float32)))


def _starts(network: ScribeNetwork, composer: Composer) -> list[list[int]]:
    """Good normal reports in a range of styles, from which each study's search sets out."""
    nothing = dict.fromkeys(network.claims, 0.0)
    styles = network.bank_style[:: -(-len(network.bank_style) // _STARTS)]
    drafts = {
        composer.compose(nothing, network.neighbour_weights(style, _START_NEIGHBOURS), 1, 0, [])
        for style in styles
    }
    return [list(draft) for draft in sorted(drafts) if draft]
