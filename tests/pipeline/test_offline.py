"""After `prefetch`, nothing asks the hub."""

import shutil

import huggingface_hub
import pytest

from cxrscribe.config.base import validate
from cxrscribe.errors import CxrscribeError
from cxrscribe.workspace.params import Params
from cxrscribe.workspace.prefetch import prefetch
from tests.pipeline import tiny

pytestmark = pytest.mark.xdist_group("built")


def test_prefetched_models_serve_every_stage_that_loads_one(copy, settings, encoders, tmp_path, monkeypatch):
    online = True

    def download(name, revision, local_files_only, **_):
        folder = tmp_path / "cache" / name / "commit"
        if not local_files_only:
            assert online, f"{name} was not prefetched"
            shutil.copytree(encoders / name.split("/")[1], folder)
        return folder.resolve(strict=True)

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    named = {
        "features": {"encoder": "a/dinov2"},
        "embed": {"encoder": "b/bert"},
        "text_features": {"encoder": "c/bert"},
        "teachers": {"text": "d/bert", "image": "e/vit", "image_size": 32},
    }
    values = tiny.merged(settings, named)
    assert len(list(prefetch(validate(Params, values, "test")))) == 5
    online = False
    tiny.write_params(copy, values)
    tiny.run(copy, *named)


def test_prefetch_says_what_cannot_work_offline(settings):
    params = validate(Params, tiny.merged(settings, {"terms": {"linker": "scispacy"}}), "test")
    with pytest.raises(CxrscribeError, match=r"set terms\.knowledge_base"):
        list(prefetch(params))


def test_prefetch_tries_each_listed_metric(settings):
    params = validate(Params, tiny.merged(settings, {"evaluate": {"metrics": ["rexrank_bleu"]}}), "test")
    assert ("rexrank_bleu", "loaded and tried") in prefetch(params)
