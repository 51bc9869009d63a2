"""The frozen image encoder that `params.yaml` names."""

from cxrscribe.config.encoders import FeaturesParams
from cxrscribe.encoders.image import EncoderSpec, describe
from cxrscribe.workspace import paths
from cxrscribe.workspace.compute import device


def encoder_spec() -> EncoderSpec:
    params = paths.section("features", FeaturesParams)
    return describe(params.model_copy(update={"encoder": paths.model_name(params.encoder)}), device())
