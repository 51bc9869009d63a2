"""The `timm` extra. `.ci/run` installs it apart from the rest, and runs these tests on their own."""

import json

import pytest
import torch
from safetensors.torch import save_file

from cxrscribe.errors import CxrscribeError
from tests.pipeline.encoding import COLOUR, assert_tokens, assert_usable, encoder, randomised

timm = pytest.importorskip("timm", reason="the timm extra is not installed")
open_clip = pytest.importorskip("open_clip", reason="the timm extra is not installed")

SCALE = {"mean": [0.5] * 3, "std": [0.25] * 3}
VIT = {"embed_dim": 32, "depth": 3, "num_heads": 2}
STAGES = {"depths": [1, 1, 1, 1]}


def saved(folder, name, **settings):
    fixed = timm.get_pretrained_cfg(name).fixed_input_size
    model = randomised(timm.create_model(name, **settings, **{"img_size": 64} if fixed else {}))
    model.pretrained_cfg |= SCALE | {"input_size": (3, 64, 64)}
    timm.models.save_for_hf(model, folder, model_args=settings, safe_serialization=True)
    return model


def saved_clip(folder, **vision):
    text = {"layers": 1, "width": 8, "heads": 1, "vocab_size": 9}
    config = {"embed_dim": 8, "vision_cfg": vision | {"image_size": 64}, "quick_gelu": True}
    model = randomised(open_clip.CLIP(**config, text_cfg=text))
    config["text_cfg"] = {"hf_model_name": "never/downloaded"}
    (folder / "open_clip_config.json").write_text(json.dumps({"model_cfg": config, "preprocess_cfg": SCALE}))
    return model


def output_of(module, model):
    seen = []
    module.register_forward_hook(lambda _, given, output: seen.append(output))
    model(COLOUR)
    return seen[0]


@pytest.mark.parametrize(
    ("name", "settings", "blocks"),
    [
        ("resnet18", {"channels": [8, 8, 16, 32]}, 4),
        ("convnext_atto", STAGES | {"dims": [8, 8, 16, 32]}, 4),
        ("densenet121", {"block_config": [1, 1, 1, 1]}, 0),
        ("test_efficientnet", {}, 0),
        ("swin_tiny_patch4_window7_224", STAGES | {"embed_dim": 24, "window_size": 2}, 0),
    ],
)
def test_a_cnn_or_swin_gives_its_last_map_and_its_pooled_vector(tmp_path, name, settings, blocks):
    model = saved(tmp_path, name, **settings)
    last, ours = model.forward_features(COLOUR), encoder(tmp_path, size=None, layers=None)
    assert_tokens(
        ours, last.flatten(1, 2) if "swin" in name else last, model.forward_head(last, pre_logits=True)
    )
    assert_usable(ours, blocks)


def test_a_cnn_gives_an_earlier_stage_but_not_several(tmp_path):
    model = saved(tmp_path, "resnet18", channels=[8, 8, 16, 32])
    assert_tokens(ours := encoder(tmp_path, layers=[-2]), output_of(model.layer3, model))
    assert_usable(ours, blocks=3)
    with pytest.raises(CxrscribeError, match=r"set features\.layers to null"):
        encoder(tmp_path, layers=[4, 6, 8])


@pytest.mark.parametrize(
    "name", ["vit_tiny_patch16_224", "vit_small_patch14_reg4_dinov2", "vit_base_patch16_siglip_224"]
)
def test_a_vit_gives_its_blocks_and_its_own_summary(tmp_path, name):
    model = saved(tmp_path, name, **VIT, patch_size=16)
    last, first = model.forward_features(COLOUR), output_of(model.blocks[0], model)
    whole, part = encoder(tmp_path, layers=[1, -1]), encoder(tmp_path, layers=None)
    assert_tokens(whole, last[:, -16:], model.forward_head(last, pre_logits=True))
    for ours in (whole, part):
        assert_tokens(ours, first[:, -16:], None if "siglip" in name else first[:, 0], layer=0)
    assert_usable(whole, blocks=3)
    assert_usable(part, blocks=2)
    assert_usable(smaller := encoder(tmp_path, size=32), blocks=3)
    assert smaller.spec.shape == (1, 5, 32)


def test_a_model_whose_last_features_are_only_cls_still_gives_its_patches(tmp_path):
    model = saved(tmp_path, "pit_ti_224", depth=[1, 1, 1], base_dims=[4, 4, 4])
    last, maps = model.forward_intermediates(COLOUR)
    assert_tokens(encoder(tmp_path), maps[-1], model.forward_head(last, pre_logits=True))


def test_biomedclips_layout_gives_the_vector_that_it_projects(tmp_path):
    tower = {"timm_model_name": "test_vit", "timm_pool": "", "timm_proj": "linear"}
    model = saved_clip(tmp_path, **tower)
    torch.save(model.state_dict(), tmp_path / "open_clip_pytorch_model.bin")
    trunk, ours = model.visual.trunk, encoder(tmp_path, size=None)
    assert_tokens(ours, trunk.forward_features(COLOUR)[:, 1:], output_of(trunk, model.encode_image))
    assert_usable(ours, blocks=6)


def test_open_clips_own_vit_gives_the_vector_that_it_projects(tmp_path):
    model = saved_clip(tmp_path, layers=3, width=32, head_width=16, patch_size=16)
    save_file(model.state_dict(), tmp_path / "open_clip_model.safetensors")
    first, last = (output_of(model.visual.transformer.resblocks[n], model.encode_image) for n in (0, 2))
    whole, part = encoder(tmp_path, size=None), encoder(tmp_path, layers=[1])
    assert_tokens(whole, last[:, 1:], output_of(model.visual.ln_post, model.encode_image)[:, 0])
    assert_tokens(part, first[:, 1:], first[:, 0])
    assert_usable(whole, blocks=3)
    assert_usable(part, blocks=1)
    with pytest.raises(CxrscribeError, match=r"set features\.size to null"):
        encoder(tmp_path, size=32)


def test_missing_weights_are_not_filled_at_random(tmp_path):
    weights = saved(tmp_path, "resnet18", channels=[8, 8, 16, 32]).state_dict()
    del weights["conv1.weight"]
    save_file(weights, tmp_path / "model.safetensors")
    with pytest.raises(CxrscribeError, match="holds no usable model"):
        encoder(tmp_path)
