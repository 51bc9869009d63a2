import pytest

from cxrscribe.config.base import read_yaml, validate
from cxrscribe.errors import CxrscribeError
from cxrscribe.workspace.params import Params
from cxrscribe.workspace.presets import apply_preset
from cxrscribe.workspace.render import render


def load(path):
    return validate(Params, read_yaml(path), "params.yaml")


@pytest.fixture
def file(tmp_path):
    return tmp_path / "params.yaml"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "teaser: {train: {learning_rat: 1}}",
            r"teaser.train.learning_rat is not .*did you mean learning_rate",
        ),
        ("teaser: {train: {epochs: 0}}", "teaser.train.epochs is 0"),
        ("kclva: {train: {width: 10, heads: 4}}", "kclva.train: width 10 must be a multiple of heads 4"),
        ("kclva: {train: {width: 10, heads: 5}}", "multiple of encoder_heads 4"),
        ("generators: [tezer]", "generators: 'tezer' is not one of"),
        ("generators: [blind, blind]", "listed twice"),
        ("{generators: [kclva], kclva: {train: {fine_tune: true}}}", "teachers.image"),
        ("data: [", "not valid YAML"),
    ],
)
def test_a_bad_parameter_is_refused_by_name(file, text, message):
    file.write_text(text)
    with pytest.raises(CxrscribeError, match=message):
        load(file)


def test_the_rendered_file_reads_back(file):
    params = validate(
        Params, {"data": {"root": "my: données #1"}, "teaser": {"train": {"learning_rate": 2e-5}}}, ""
    )
    file.write_text(render(params), encoding="utf-8")
    assert load(file) == params


def test_presets_replace_each_other_and_keep_the_users_other_settings(file):
    file.write_text("data: {root: /my/data}\ncompute: {workers: 3}")
    for name in ("teaser-mimic", "kclva-mimic", "kclva-iu"):
        apply_preset(file, name)
    assert (load(file).data.unit, load(file).kclva.train.batch_size) == ("image", 80)
    assert "data.unit: image -> study" in apply_preset(file, "teaser-iu")
    params = load(file)
    assert (params.data.root, params.compute.workers, params.teaser.train.topic_layers) == ("/my/data", 3, 12)
    assert params.kclva == Params().kclva
    apply_preset(file, "default")
    assert load(file) == validate(Params, {"data": {"root": "/my/data"}}, "")


def test_an_unknown_preset_lists_the_real_ones(file):
    file.write_text("{}")
    with pytest.raises(CxrscribeError, match="kclva-iu"):
        apply_preset(file, "kclva")


@pytest.mark.parametrize("text", ["? [[1]]\n: 2", "seed: 2026-13-45"])
def test_yaml_that_trips_the_parser_itself_is_one_line(file, text):
    file.write_text(text)
    with pytest.raises(CxrscribeError, match="is not valid YAML"):
        read_yaml(file)
