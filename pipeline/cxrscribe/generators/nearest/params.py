"""The `nearest` section."""

from cxrscribe.config.generator import GeneratorParams


class NearestParams(GeneratorParams):
    """The report of the training study that looks most alike. It has no settings."""
