"""What an image encoder is written with."""

from cxrscribe.encoders.image import Encoder, EncoderSpec

__all__ = ["Encoder", "EncoderSpec"]
