"""What may spoil a whole corpus, though no row of it is at fault."""

import re
from collections.abc import Iterable, Iterator

from cxrscribe.corpus.model import Corpus, CorpusName, Study
from cxrscribe.corpus.twins import by_folder, find_twins
from cxrscribe.errors import some

# Words that nearly every English report has one of, and that other languages' reports lack.
_ENGLISH = re.compile(
    r"\b(?:the|and|are|with|without|within|there|not|seen|lungs?|heart|chest|clear|size|right|left|mild|small|"
    r"large|acute|unchanged|unremarkable|effusions?|opacit(?:y|ies)|atelectasis|cardiomegaly|pulmonary|"
    r"disease|evidence|findings?|limits|lobe|lines?|tip)\b",
    re.IGNORECASE,
)
_FOREIGN_SHARE = 0.2


def cautions(corpus: Corpus) -> Iterator[str]:
    """For a corpus that has been split."""
    studies = list(corpus.studies.values())
    texts = {study.study_id: study.report.text("both") for study in studies}
    foreign = [name for name, text in texts.items() if len(text) >= 20 and not _ENGLISH.search(text)]
    if len(foreign) > _FOREIGN_SHARE * len(studies):
        yield (
            f"{len(foreign):,} of {len(studies):,} reports do not seem to be English ({some(foreign, 3)}). "
            "Only English is understood, so labels and clinical scores will be wrong: translate them."
        )
    if corpus.name is CorpusName.MANIFEST and not all(study.patient_id for study in studies):
        yield from _unnamed_patients(corpus, studies)


def _unnamed_patients(corpus: Corpus, studies: list[Study]) -> Iterator[str]:
    remedy = "add a column patient_id"
    if corpus.ignored_columns and not any(study.patient_id for study in studies):
        remedy = (
            f"if one of the ignored columns ({some(corpus.ignored_columns, 30)}) does, call it patient_id"
        )
    unnamed = sum(not study.patient_id for study in studies)
    yield f"Nothing names the patient of {unnamed:,} studies, so one may leak into two splits: {remedy}."
    if tied := [study.study_id for study in studies if study.twin]:
        yield f"{len(tied):,} studies share report and folder, and count as one patient: {some(tied)}."
    suspects = {"the same long report": find_twins(studies)[1], "one small folder": by_folder(studies)[0]}
    for what, groups in suspects.items():
        if spanning := list(_across_splits(groups)):
            yield f"Possible leak: studies with {what} lie in two splits: {some(spanning, 3)}."


def _across_splits(groups: Iterable[list[Study]]) -> Iterator[str]:
    for group in groups:
        if len(members := {study.split: study.study_id for study in group}) > 1:
            yield " and ".join(f"{name} in {split}" for split, name in members.items())
