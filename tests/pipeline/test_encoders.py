import shutil

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

from cxrscribe.config.encoders import FeaturesParams
from cxrscribe.encoders import image, transformer
from cxrscribe.encoders.hub import fetch
from cxrscribe.encoders.image import describe, pool, pretrained
from cxrscribe.errors import CxrscribeError
from tests.pipeline import tiny

pytestmark = pytest.mark.xdist_group("built")
PIXELS = np.random.default_rng(0).integers(0, 256, (3, 64, 64), np.uint8)


def encoder(folder, **changes):
    params = FeaturesParams(
        **{"encoder": str(folder), "size": 64, "layers": [-1], "precision": "fp32"} | changes
    )
    return pretrained(describe(params, torch.device("cpu")))


def test_tokens_are_the_models_own_under_its_own_preprocessing(encoders):
    colour = (torch.from_numpy(PIXELS)[:, None].expand(-1, 3, -1, -1) / 255 - 0.5) / 0.25
    plain = transformers.AutoModel.from_pretrained(encoders / "dinov2")(colour).last_hidden_state.detach()
    model = encoder(encoders / "dinov2")
    tokens = np.stack(list(model.encode(PIXELS)))
    np.testing.assert_allclose(tokens[:, 0], plain, atol=0.02)
    np.testing.assert_array_equal(next(model.encode(PIXELS[2:])), tokens[2])


@pytest.mark.parametrize("family", ["clip", "siglip", "vit_mae"])
def test_each_family_gives_its_own_summary_and_its_patches_in_order(encoders, tmp_path, family):
    vision = tiny.SIZES | {"image_size": 64, "patch_size": 16}
    towers = {"vision_config": vision, "text_config": tiny.SIZES}
    config = transformers.AutoConfig.for_model(family, **(vision if family == "vit_mae" else towers))
    model = transformers.AutoModel.from_config(config).eval()
    model.save_pretrained(tmp_path)
    shutil.copy(encoders / "vit/preprocessor_config.json", tmp_path)
    colour = (torch.from_numpy(PIXELS)[:, None].expand(-1, 3, -1, -1) / 255 - 0.5) / 0.25
    if family == "vit_mae":
        model.config.mask_ratio = 0.0
        output = model(colour)
        patches = output.last_hidden_state[:, 1:].take_along_dim(output.ids_restore[..., None], 1)
        summary = output.last_hidden_state[:, 0]
    else:
        output = model.vision_model(colour)
        patches, summary = output.last_hidden_state[:, -16:], output.pooler_output
    plain = torch.nn.functional.layer_norm(torch.cat([summary[:, None], patches], dim=1), (32,))
    np.testing.assert_allclose(
        np.stack(list(encoder(tmp_path).encode(PIXELS)))[:, 0], plain.detach(), atol=0.02
    )
    assert next(encoder(tmp_path, layers=[1]).encode(PIXELS)).shape == (1, 17, 32)


def test_bf16_gives_nearly_the_same_tokens(encoders, monkeypatch):
    exact = next(encoder(encoders / "dinov2").encode(PIXELS))
    for module in (image, transformer):
        monkeypatch.setattr(module, "has_bf16", lambda device: True)
    rough = next(encoder(encoders / "dinov2", precision="auto").encode(PIXELS))
    assert 0 < np.abs(rough - exact).mean() < 0.02


def test_pooling_averages_neighbours_and_keeps_cls():
    tokens = torch.tensor([-1.0, *range(16)])[None, :, None]
    assert pool(tokens, 2).flatten().tolist() == [-1, 2.5, 4.5, 10.5, 12.5]


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("dinov2", {"layers": [3]}, "has 2 blocks"),
        ("dinov2", {"size": 60}, "multiple of 8"),
        ("bert", {}, "missing"),
    ],
)
def test_an_unsuitable_encoder_is_refused(encoders, name, changes, message):
    with pytest.raises(CxrscribeError, match=message):
        encoder(encoders / name, **changes)


def test_missing_weights_are_not_filled_at_random(encoders, tmp_path):
    folder = shutil.copytree(encoders / "dinov2", tmp_path / "partial")
    weights = load_file(folder / "model.safetensors")
    weights.pop("embeddings.cls_token")
    save_file(weights, folder / "model.safetensors")
    with pytest.raises(CxrscribeError, match="lacks weights such as"):
        encoder(folder)


def test_an_unreachable_hub_is_one_line(monkeypatch):
    def unreachable(*_, **__):
        raise ConnectionError("no route\nand much more")

    monkeypatch.setattr("huggingface_hub.snapshot_download", unreachable)
    with pytest.raises(CxrscribeError, match=r"^Cannot get the model a/b \(no route\)"):
        fetch("a/b")
