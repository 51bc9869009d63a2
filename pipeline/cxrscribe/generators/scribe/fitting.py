"""Fit Scribe on a corpus. Its findings, sentences and threshold all come from that corpus."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import CountVectorizer
from torch import Tensor

from cxrscribe.errors import CxrscribeError
from cxrscribe.generators.common.base import Blueprint, Loop
from cxrscribe.generators.common.claims import (
    Aspect,
    Hierarchy,
    concept_of,
    count_claims,
    detail_of,
    finding_of,
    is_detail,
    with_detail,
)
from cxrscribe.generators.common.materials import Materials, Split
from cxrscribe.generators.scribe.assessment import auroc, beats_chance, main_gaps
from cxrscribe.generators.scribe.calibration import best_threshold, cross_fitted, fit_logistic
from cxrscribe.generators.scribe.clashes import with_clashes
from cxrscribe.generators.scribe.composer import Composer
from cxrscribe.generators.scribe.evidence import joint, statement_table
from cxrscribe.generators.scribe.network import ScribeNetwork
from cxrscribe.generators.scribe.objective import HeadsObjective
from cxrscribe.generators.scribe.params import ScribeGenerate, ScribeTrain
from cxrscribe.generators.scribe.pool import Repertoire, build_pool
from cxrscribe.generators.scribe.probe import describe, fit_probe
from cxrscribe.knowledge.term import Kind, Side
from cxrscribe.text.protocols import r2gen_tokens

_STYLES = 24
_BANK = 4096
_STARTS, _START_NEIGHBOURS = 24, 100
_WHITENING_SAMPLES = 192
_IMPLIED = {Aspect.STRUCTURE: 0.7, Aspect.SITE: 0.8}


@dataclass(frozen=True)
class HeldOut:
    """For each training sample, what the members that never saw its patient made of it."""

    fold: np.ndarray
    patients: np.ndarray
    labels: Tensor
    judged: np.ndarray
    """(samples, claims): where a claim is calibrated. A side counts only where a report gives its finding
    some side, and so does a site or a degree: most reports leave them unsaid."""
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

    tables = {"bank": pd.DataFrame({"tokens": [texts[sample] for sample in bank]})}
    sides = [(with_detail(c, Side.LEFT), with_detail(c, Side.RIGHT)) for c in claims if not is_detail(c)]
    rivals = {a: b for pair in sides if set(pair) <= set(claims) for a, b in (pair, pair[::-1])}
    blueprint = Blueprint(
        materials.encoder, {"claims": claims, "rivals": rivals, "styles": style.shape[1]}, tables
    )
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
    network.bank_style.copy_(probe.held_out[bank, len(claims) + 1 :])
    judged = _judged(reports, claims, hierarchy)
    held_out = HeldOut(fold, np.array(train.patient_ids), labels, judged, probe.held_out, logits, bank)
    calibrate(network, held_out)
    fit_wording(materials, network, blueprint, held_out)
    return network, blueprint, held_out


def calibrate(network: ScribeNetwork, held_out: HeldOut) -> None:
    inputs, labels = (
        network.evidence_for(held_out.scores, held_out.logits).numpy(),
        held_out.labels.bool().numpy(),
    )
    for claim, rows in enumerate(held_out.judged.T):
        network.calibration[claim] = torch.from_numpy(fit_logistic(inputs[rows, claim], labels[rows, claim]))


def fit_wording(
    materials: Materials, network: ScribeNetwork, blueprint: Blueprint, held_out: HeldOut
) -> None:
    """Enter in the blueprint what the calibrated network assesses, and the sentences for it."""
    concepts, conflicts = materials.table("terms", "concepts"), materials.table("terms", "conflicts")
    hierarchy = Hierarchy(concepts)
    reports = _claims(materials, materials.train, hierarchy)
    assessed, told = _assess(network, held_out, hierarchy)
    claims = [own["claim"] for own in assessed.values()]
    pool = build_pool(
        materials.table("preprocess", "sentences"),
        materials.table("terms", "terms"),
        concepts,
        Repertoire([*claims, *told], _implied_sites(reports, hierarchy)),
        network.params.normal_sentences,
    )
    blueprint.tables["gallery"] = with_clashes(pool, conflicts, hierarchy)
    used = set(pool["statements"].explode())
    blueprint.tables["statements"] = statement_table(used, conflicts, hierarchy, reports, claims)
    findings = len(network.findings)
    probabilities = network.calibrated(held_out.scores, held_out.logits).numpy()[:, :findings]
    blueprint.facts |= {
        "concepts": concepts.loc[concepts["kind"].isin([Kind.FINDING, Kind.DEVICE]), "concept"].tolist(),
        "assessed": assessed,
        "not_assessed": main_gaps(assessed),
        "told": told,
        "threshold": best_threshold(
            probabilities * np.isin(network.findings, claims), held_out.labels.bool().numpy()[:, :findings]
        ),
        "starts": _starts(network, Composer(blueprint.tables)),
    }


def _assess(
    network: ScribeNetwork, held_out: HeldOut, hierarchy: Hierarchy
) -> tuple[dict[str, dict[str, Any]], list[str]]:
    """Each assessed concept's claim, AUROC and positive samples; and the sides, sites and degrees told."""
    inputs, labels = (
        network.evidence_for(held_out.scores, held_out.logits).numpy(),
        held_out.labels.bool().numpy(),
    )
    assessed: dict[str, dict[str, Any]] = {}
    told, probability = [], {}
    for at, claim in enumerate(network.claims):
        if is_detail(claim) and finding_of(claim) not in assessed:
            continue
        own, truth, rows = inputs[:, at], labels[:, at], held_out.judged[:, at]
        probability[claim] = scores = cross_fitted(own, truth, rows, held_out.fold)
        if hierarchy.aspect(claim) is not Aspect.CONCEPT:
            told += [claim] * beats_chance(scores[rows], truth[rows], held_out.patients[rows])
        elif beats_chance(scores := joint(claim, probability), truth, held_out.patients):
            area, samples = auroc(scores, truth), int(truth.sum())
            assessed[concept_of(claim)] = {"claim": claim, "auroc": area, "samples": samples}
    return assessed, told


def _judged(reports: list[set[str]], claims: list[str], hierarchy: Hierarchy) -> np.ndarray:
    def question(claim: str) -> tuple[str, Aspect]:
        return finding_of(claim), hierarchy.aspect(claim)

    answered, asked = [set(map(question, own)) for own in reports], list(map(question, claims))
    judged = np.array([[own in answers for own in asked] for answers in answered])
    return judged | [not is_detail(claim) for claim in claims]


def _implied_sites(reports: list[set[str]], hierarchy: Hierarchy) -> set[str]:
    """The part that nearly all reports name, of those that place a finding in a part of a structure."""

    def question(claim: str) -> tuple[str, ...]:
        return finding_of(claim), *hierarchy.lineage(detail_of(claim))[1:2]

    sites = [{claim for claim in own if hierarchy.aspect(claim) in _IMPLIED} for own in reports]
    answers = Counter(asked for own in sites for asked in set(map(question, own)))
    # One report more, so that a site named once implies nothing.
    return {
        claim
        for claim, count in count_claims(sites).items()
        if count > _IMPLIED[hierarchy.aspect(claim)] * (answers[question(claim)] + 1)
    }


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
        tuple(choice.row for choice in composer.compose(nothing, own, 1, ScribeGenerate()))
        for own in (network.neighbour_weights(style, _START_NEIGHBOURS) for style in styles)
    }
    return [list(draft) for draft in sorted(drafts) if draft]
