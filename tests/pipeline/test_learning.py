"""The proof that a model learns from pixels: held-out phantoms, and the real encoder's first blocks."""

import pandas as pd
import pytest

from cxrscribe.knowledge.extractor import Extractor
from cxrscribe.knowledge.labels import iu_findings, mesh_findings
from tests.pipeline import tiny

pytestmark = pytest.mark.xdist_group("built")
SMALL = {"epochs": 14, "batch_size": 8, "width": 48, "grid": 2}
TEASER = SMALL | {"learning_rate": 3e-3, "topic_layers": 1, "common_queries": 12, "rare_queries": 2}
KCLVA = SMALL | {"learning_rate": 5e-3, "fusion_layers": 1, "decoder_layers": 1, "max_words": 60}


@pytest.fixture(scope="module")
def demo(encoders, tmp_path_factory):
    changes = {
        "generators": ["nearest", "teaser", "kclva", "scribe"],
        "data": {"demo_studies": 200},
        "images": {"size": 128},
        "features": {"encoder": "facebook/dinov2-small", "size": 112, "layers": [3], "grid": 8},
        "embed": {"encoder": "sentence-transformers/all-MiniLM-L6-v2"},
        "partition": {"clusters": 25, "rare_distance": 0.9},
        "teaser": {"train": TEASER},
        "kclva": {"train": KCLVA, "generate": {"beams": 1}},
    }
    folder = tmp_path_factory.mktemp("demo")
    return tiny.build(folder, tiny.tiny_params(encoders, **changes), ("train", "generate"))


def findings_f1(folder, file):
    codes = pd.read_parquet(folder / "data/ingest/studies.parquet").set_index("study_id")["mesh"]
    extractor, written = Extractor(), pd.read_csv(folder / "data/predictions" / file, dtype=str)
    pairs = [
        (iu_findings(extractor.extract(text)), mesh_findings(codes[study]))
        for study, text in written.to_numpy()
    ]
    return (
        2
        * sum(len(said & drawn) for said, drawn in pairs)
        / sum(len(said) + len(drawn) for said, drawn in pairs)
    )


@pytest.mark.parametrize(
    ("name", "least"), [("nearest", 0.4), ("teaser", 0.3), ("kclva", 0.3), ("scribe", 0.7)]
)
def test_a_generator_reports_what_is_drawn(demo, name, least):
    own, shuffled = findings_f1(demo, f"{name}.csv"), findings_f1(demo, f"{name}.shuffled.csv")
    assert own > least and own > 1.75 * shuffled
