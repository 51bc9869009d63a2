"""Where no patient is named: studies that are evidently one examination, and must share a split."""

import os
from collections import defaultdict
from collections.abc import Iterable

from cxrscribe.corpus.model import Study

_LONG_REPORT = 60  # characters: shorter ones, such as "No acute disease.", recur by chance
_MOST_VIEWS = 5
_MOST_IN_OWN_FOLDER = 50


def by_folder(studies: Iterable[Study]) -> tuple[list[list[Study]], list[list[Study]]]:
    """The studies without a patient in each small folder, which may be one person's, and in each pool."""
    folders = defaultdict(list)
    for study in studies:
        if not study.patient_id:
            folders[os.path.dirname(study.images[0].path)].append(study)
    most = min(_MOST_IN_OWN_FOLDER, sum(map(len, folders.values())) / 2)
    return [f for f in folders.values() if len(f) <= most], [f for f in folders.values() if len(f) > most]


def find_twins(studies: Iterable[Study]) -> tuple[list[list[Study]], list[list[Study]]]:
    """Groups with one long report and one folder: those that are evident, and those that are possible.

    A hospital's normal template also recurs, among strangers. So a group is evident only in a small
    folder, which holds no other report or is the only one with this report.
    """
    small, pools = by_folder(studies)
    groups = defaultdict(list)
    for number, folder in enumerate(small + pools):
        same = defaultdict(list)
        for study in folder:
            same[" ".join(study.report.text("both").split())].append(study)
        for report, group in same.items():
            groups[report].append((group, number < len(small), len(same) == 1))
    evident, possible = [], []
    for report, places in groups.items():
        for group, is_small, fills_folder in places:
            if len(group) < 2 or len(report) < _LONG_REPORT:
                continue
            if is_small and (fills_folder or len(places) == 1):
                evident.append(group)
            elif len(group) <= _MOST_VIEWS:
                possible.append(group)
    return evident, possible


def tie(groups: Iterable[list[Study]]) -> None:
    for group in groups:
        for study in group:
            study.twin = f"one report and folder, as {group[0].study_id}"
