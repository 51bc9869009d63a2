"""A data folder as references: its reports, splits, patients and codes, as `ingest` reads them."""

from collections.abc import Collection
from pathlib import Path

from cxrscribe.config.data import DataParams, ReportSection
from cxrscribe.corpus.cautions import cautions
from cxrscribe.corpus.layouts import read_corpus
from cxrscribe.corpus.model import SplitSource
from cxrscribe.corpus.selection import require_studies, select
from cxrscribe.evaluation.inputs.by_id import Report
from cxrscribe.evaluation.inputs.files import ReportFile, Role


def read_data_folder(
    root: Path, section: ReportSection, predicted: Collection[str]
) -> tuple[ReportFile, list[str]]:
    """With remarks on it. It has a row for each image if the `predicted` ids are images'."""
    corpus = select(read_corpus(root), DataParams(section=section), None)
    require_studies(corpus, root)
    images = {image.image_id for study in corpus.studies.values() for image in study.images}
    by_image = not (images - corpus.studies.keys()).isdisjoint(predicted)
    splits: dict[str, list[Report]] = {}
    for study in corpus.studies.values():
        text, mesh = study.report.text(section), None if study.mesh is None else tuple(study.mesh)
        patient = study.patient_id or study.twin or ""
        ids = [image.image_id for image in study.images] if by_image else [study.study_id]
        splits.setdefault(str(study.split), []).extend(
            Report(name, text, patient, mesh, study.study_id if by_image else "") for name in ids
        )
    said = list(cautions(corpus))
    if corpus.split_source is SplitSource.RANDOM:
        said.append(
            f"{root} states no split, so it is split as the pipeline would: 7:1:2 by patient, seed 0."
        )
    if unused := sum(problem.image_id is None for problem in corpus.excluded):
        said.append(f"{unused:,} studies of {root} are in no split, or unusable: `cxrscribe check` says why.")
    return ReportFile(root, Role.REFERENCE, splits), said
