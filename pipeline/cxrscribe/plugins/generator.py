"""What a generator is written with."""

from cxrscribe.config.base import Section
from cxrscribe.config.generator import GeneratorParams, Schedule
from cxrscribe.generators.common.base import Blueprint, Generator, Loop, Objective
from cxrscribe.generators.common.batch import ImageBatch
from cxrscribe.generators.common.materials import Materials
from cxrscribe.generators.common.report import Finding, Report, Sentence
from cxrscribe.generators.common.vision import Vision

__all__ = [
    "Blueprint",
    "Finding",
    "Generator",
    "GeneratorParams",
    "ImageBatch",
    "Loop",
    "Materials",
    "Objective",
    "Report",
    "Schedule",
    "Section",
    "Sentence",
    "Vision",
]
