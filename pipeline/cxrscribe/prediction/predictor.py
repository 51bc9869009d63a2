"""A bundle, opened for prediction."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from cxrscribe.config.base import validate
from cxrscribe.encoders.image import ImageEncoder
from cxrscribe.generators.common.batch import ImageSet
from cxrscribe.generators.common.report import Report
from cxrscribe.generators.common.store import load_generator
from cxrscribe.imaging.views import View
from cxrscribe.prediction.studies import ImagePath, Study, open_bundle, read_study
from cxrscribe.runtime.devices import pick_device


class Predictor:
    """What `cxrscribe.load` returns."""

    def __init__(self, bundle: ImagePath, accelerator: str = "auto") -> None:
        folder = Path(bundle)
        settings = open_bundle(folder)
        self.image_size: int = settings["image_size"]
        self._device = pick_device(accelerator)
        self._generator = load_generator(folder).to(self._device)
        section = validate(
            self._generator.section, {"generate": settings["generate"]}, str(folder / "bundle.json")
        )
        self._params = section.generate
        self._encoder = None
        if (spec := self._generator.blueprint.encoder) and not self._generator.reads_pixels:
            spec = spec if spec.revision else replace(spec, name=str(folder / "encoder"))
            self._encoder = ImageEncoder.pretrained(spec).to(self._device)

    def predict(self, images: ImagePath | Sequence[ImagePath], views: Sequence[str] | None = None) -> Report:
        """One study's report, from an image file, several in any order, or a folder of them.

        `views` names each image's view (pa, ap, frontal or lateral). Without it the pixels decide.
        """
        paths = [images] if isinstance(images, str | os.PathLike) else images
        return self.write([read_study(paths, views, self.image_size)])[0]

    def write(self, studies: Sequence[Study]) -> list[Report]:
        """Reports for a batch of decoded studies."""
        radiographs = [radiograph for study in studies for _, radiograph in study]
        array = np.stack([radiograph.pixels for radiograph in radiographs])
        if self._encoder:
            array = np.stack(list(self._encoder.encode(array)))
        lateral = np.array([radiograph.view == View.LATERAL for radiograph in radiographs])
        members = np.split(np.arange(len(array)), np.cumsum([len(study) for study in studies])[:-1])
        batch = ImageSet(array, lateral, [rows.tolist() for rows in members]).batch(range(len(studies)))
        with torch.inference_mode():
            reports = self._generator.generate(batch.to(self._device), self._params)
        return [
            replace(
                report, warnings=[f"{path}: {warning}" for path, image in study for warning in image.warnings]
            )
            for report, study in zip(reports, studies, strict=True)
        ]
