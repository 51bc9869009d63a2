"""A split's samples and their images, for the stages that train and run generators."""

import numpy as np
import pandas as pd

from cxrscribe.encoders.image import EncoderSpec
from cxrscribe.generators.common.batch import ImageSet
from cxrscribe.generators.common.materials import Materials, Split
from cxrscribe.imaging.views import View
from cxrscribe.io.artifacts import read_array, read_json, read_table
from cxrscribe.io.tables import read_user_table
from cxrscribe.workspace import paths


def read_samples(split: str) -> pd.DataFrame:
    samples = read_table(paths.COHORT / "samples.parquet")
    return samples[samples["split"] == split].reset_index(drop=True)


def read_views() -> np.ndarray:
    return read_table(paths.IMAGES / "index.parquet", ["view"])["view"].to_numpy(str)


def read_context(needs: list[str]) -> dict[str, str]:
    """Every sample's indication by its id, or nothing unless it is asked for and `data.context` is true."""
    return dict(read_table(paths.CONTEXT).itertuples(index=False)) if "context" in needs else {}


def image_set(samples: pd.DataFrame, needs: list[str]) -> ImageSet:
    """Pixels or cached tokens, whichever the generator needs. One that needs neither gets empty images."""
    lateral = read_views() == View.LATERAL
    if "images" in needs:
        array = read_array(paths.IMAGES / "pixels.npy")
    elif "features" in needs:
        array = read_array(paths.FEATURES / "tokens.npy")
    else:
        array = np.empty((len(lateral), 0), np.uint8)
    context = read_context(needs)
    members = [rows.tolist() for rows in samples["images"]]
    return ImageSet(array, lateral, members, [context.get(sample, "") for sample in samples["sample_id"]])


def read_materials(needs: list[str]) -> Materials:
    sees = bool({"images", "features"} & set(needs))
    encoder = EncoderSpec(**read_json(paths.FEATURES / "encoder.json")) if sees else None
    folders = {stage: paths.DATA / stage for stage in needs if stage != "context"}
    return Materials(_split("train", needs), _split("val", needs), encoder, read_views(), folders)


def _split(split: str, needs: list[str]) -> Split:
    samples = read_samples(split)
    references = read_user_table(paths.REFERENCES / f"{split}.csv", {"report": []}, ["report"])["report"]
    return Split(
        image_set(samples, needs),
        samples["study_id"].tolist(),
        references.tolist(),
        samples["patient_id"].tolist(),
    )
