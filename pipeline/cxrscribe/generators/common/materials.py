"""What a generator may learn from. The test split is not in it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from cxrscribe.encoders.image import EncoderSpec
from cxrscribe.generators.common.batch import ImageSet
from cxrscribe.io.artifacts import read_array, read_table


@dataclass(frozen=True)
class Split:
    """Parallel sequences, with one entry for each sample."""

    images: ImageSet
    study_ids: list[str]
    references: list[str]
    patient_ids: list[str]


@dataclass(frozen=True)
class Labelled:
    """Studies that have labels and no report. They serve training alone."""

    images: ImageSet
    samples: pd.DataFrame
    """A row for each: its `table`, `patient_id`, and the concepts that are `present` and `absent`."""


@dataclass(frozen=True)
class Materials:
    train: Split
    val: Split
    encoder: EncoderSpec | None
    """None for a generator that needs no images."""
    views: np.ndarray
    """The view of each row of the image index."""
    folders: Mapping[str, Path]
    """The outputs of the stages that the generator's section lists in `needs`."""
    labelled: Labelled | None = None
    """Those of `data.labelled`, if there are any and `needs` lists `labelled`."""
    text_encoder: tuple[str, str] | None = None
    """The name and revision by which this machine finds the model of `text_features`, if that is needed."""

    def table(self, stage: str, name: str, split: Split | None = None) -> pd.DataFrame:
        """A stage's table. One that names studies is cut to training, or to the split given."""
        table = read_table(self.folders[stage] / f"{name}.parquet")
        if "study_id" in table:
            table = table[table["study_id"].isin((split or self.train).study_ids)]
        return table.reset_index(drop=True)

    def array(self, stage: str, name: str) -> np.ndarray:
        return read_array(self.folders[stage] / f"{name}.npy")
