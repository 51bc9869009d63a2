"""The Studies page: the validation and test samples, with their images and every system's report."""

import numpy as np

from cxrscribe.evaluation.results import Json
from cxrscribe.inspector.payload import picture, sample, sampling
from cxrscribe.inspector.sources import Corpus, Outputs, Results
from cxrscribe.inspector.study import SCORES, Studies, mark_findings

_STUDIES, _MEGABYTES = 1500, 18
_WORST = 20
_SIDE, _QUALITY = 256, 72


def worst_samples(outputs: Outputs, count: int) -> list[str]:
    """The samples in which each system misses and invents most: every system's worst, then its next."""
    ranked = []
    for table in outputs.studies.values():
        errors = [sum(map(len, mark_findings(row, {})[1:])) for row in table.to_dict("records")]
        order = np.argsort(np.negative(errors), kind="stable")[:count]
        ranked += list(enumerate(table["study_id"].iloc[order]))
    return list(dict.fromkeys(name for _, name in sorted(ranked)))


def page(corpus: Corpus, outputs: Outputs, studies: Studies, results: Results) -> Json:
    comparison = results.comparison("test")
    held_out = corpus.samples[corpus.samples["split"] != "train"]

    def entry(at: int) -> Json:
        pictures = [
            picture(corpus.pixels[image], _SIDE, "webp", _QUALITY) for image in held_out["images"].iloc[at]
        ]
        return {"pictures": pictures, **vars(studies[held_out.index[at]])}

    position = {name: at for at, name in enumerate(held_out["sample_id"])}
    worst = [position[name] for name in worst_samples(outputs, _WORST)]
    shown = sample(len(held_out), entry, _STUDIES, _MEGABYTES, worst)
    how = f"each system's {_WORST} worst first and the rest drawn at random"
    return {
        "systems": list(outputs.studies),
        "scores": {name: comparison.titles[name] for name in (*SCORES, *comparison.metrics)},
        "lowestWins": comparison.lowest_wins,
        "studies": list(shown.values()),
        "sampling": sampling(len(shown), len(held_out), "validation and test samples", how),
        "token_weights": outputs.token_weights,
        "not_assessed": outputs.not_assessed,
    }
