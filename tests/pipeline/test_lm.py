"""The language model as a decoder, on tiny random models of two architectures."""

import ast
import contextlib
import shutil
import string
from itertools import combinations
from pathlib import Path

import pandas as pd
import pytest
import torch
import transformers
from safetensors.numpy import load_file
from tokenizers import Tokenizer, decoders, models

import cxrscribe
from cxrscribe.generators.lm import model as lm
from cxrscribe.generators.lm.params import LmGenerate, LmTrain
from cxrscribe.stages.shared.samples import read_materials
from tests.pipeline import tiny

pytestmark = pytest.mark.xdist_group("built")
SIZES = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
SHORT = {"epochs": 1, "max_tokens": 12}


@pytest.fixture(scope="module")
def bases(tmp_path_factory):
    folder, letters = tmp_path_factory.mktemp("bases"), ["<end>", *string.printable[:95]]
    tokenizer = Tokenizer(models.BPE({letter: number for number, letter in enumerate(letters)}, []))
    tokenizer.decoder = decoders.Fuse()
    for kind in ("gpt2", "llama"):
        torch.manual_seed(0)
        config = transformers.AutoConfig.for_model(kind, vocab_size=len(letters), **SIZES)
        transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder / kind)
        wrapped = transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, eos_token="<end>")
        wrapped.save_pretrained(folder / kind)
    return folder


def train(folder, settings, **values):
    tiny.write_params(folder, settings | {"generators": ["lm"], "lm": {"train": SHORT | values}})
    tiny.run(folder, "source", "inputs", "train lm")
    return load_file(folder / "data/trained/lm/weights.safetensors")


def test_its_bundle_holds_only_what_was_trained_and_predicts(copy, settings, bases, tmp_path):
    base = shutil.copytree(bases / "gpt2", tmp_path / "base")
    own = [key for key in train(copy, settings, model=str(base)) if key.startswith("language_model.")]
    assert own and all("lora_" in key or key.endswith(".known") for key in own)
    tiny.run(copy, "generate lm", "evaluate lm", "bundle lm")
    written = pd.read_csv(copy / "data/predictions/lm.csv", dtype=str, keep_default_na=False)
    images = pd.read_parquet(copy / "data/ingest/images.parquet").groupby("study_id")["path"].agg(list)
    model = cxrscribe.load(copy / "models/lm")
    assert [model.predict(images[study]).text for study in written["study_id"]] == list(written["report"])
    assert written["report"].str.len().all()
    (base / "config.json").write_text((base / "config.json").read_text() + "\n")
    with pytest.raises(cxrscribe.CxrscribeError, match="has changed since training"):
        cxrscribe.load(copy / "models/lm")


def test_a_llama_in_bf16_resumes_in_mid_epoch_to_the_same_weights(copy, settings, bases, monkeypatch):
    values = {"model": str(bases / "llama"), "dtype": "bfloat16", "precision": "bf16-mixed", "tune": "all"}
    values |= {"gradient_checkpointing": True, "save_every": 1, "batch_size": 8}
    whole, losses, steps = train(copy, settings, **values), lm.Captioning.losses, []

    def counted(self, *arguments):
        steps.append(1)
        if len(steps) == 3:
            raise InterruptedError
        return losses(self, *arguments)

    monkeypatch.setattr(lm.Captioning, "losses", counted)
    with pytest.raises(InterruptedError):
        train(copy, settings, **values)
    resumed = train(copy, settings, **values)
    assert len(steps) == 5  # four batches, of which the third ran twice
    assert (
        all((whole[key] == resumed[key]).all() for key in whole) and "language_model.lm_head.weight" in whole
    )
    tiny.run(copy, "generate lm")


@pytest.mark.parametrize("kind", ["gpt2", "llama"])
def test_the_switches_and_the_indication(built, bases, kind):
    def probe(**values):
        handed = []
        torch.manual_seed(0)
        params = LmTrain(model=str(bases / kind), max_tokens=200, **values)
        lm.Model.fit(materials, params, lambda objective, *_: handed.append(objective.eval()))
        with torch.no_grad():
            return handed[0].model, {name: float(v) for name, v in handed[0].losses(batch, 0).items()}

    with contextlib.chdir(built), pytest.MonkeyPatch.context() as patch:
        patch.setattr(lm, "_LEAST_STUDIES", 2)
        materials = read_materials(lm.LmParams().needs())
        batch = materials.train.images.batch(range(6))
        model, parts = probe(finding_loss=0.5)
        assert parts["loss"] == pytest.approx(parts["caption"] + 0.5 * parts["findings"])
        unprompted = probe(finding_prompt=False)[1]["caption"]
        assert probe(finding_loss=0)[1] == {"loss": unprompted} and unprompted != parts["caption"]
        guided = probe(unconditioned=0.5, attested=0)[0]
        assert probe(finding_weight=1)[1]["caption"] != parts["caption"]

    first, *others = model.findings.values()
    nothing = [False] * len(others)
    assert model.tokenizer.decode(model.prompt("cough", [True, *nothing])) == f"cough Findings: {first}."
    assert model.tokenizer.decode(model.prompt("", [False, *nothing])) == " Findings: none."
    assert guided.write(batch, LmGenerate(guidance=5, no_repeat=0)) != guided.write(
        batch, LmGenerate(no_repeat=0)
    )
    with pytest.raises(cxrscribe.CxrscribeError, match="unconditioned above 0"):
        model.write(batch, LmGenerate(guidance=1))

    # A study's report depends on its own indication, and not on the padding for another's.
    model.params = model.params.model_copy(update={"max_tokens": 8})
    batch.context = ["cough", "", *["a longer one"] * 4]
    alone = materials.train.images.batch([0])
    alone.context = ["cough"]
    assert model.write(batch, LmGenerate())[0] == model.write(alone, LmGenerate())[0]
    mask = model.prefix(batch, *model.image_features(batch), torch.zeros(6, len(model.findings)))[1]
    assert (mask[:2, :24].sum(dim=1) - len(" Findings: none.")).tolist() == [5, 0]


@pytest.mark.parametrize("kind", ["gpt2", "llama"])
def test_the_loss_is_that_of_the_published_model_on_each_study_alone(built, bases, kind):
    handed = []
    params = LmTrain(model=str(bases / kind), tune="none", max_tokens=900, finding_loss=0, attested=0)
    with contextlib.chdir(built):
        materials = read_materials(lm.LmParams().needs())
        model = lm.Model.fit(materials, params, lambda objective, *_: handed.append(objective.eval()))
    published = transformers.AutoModelForCausalLM.from_pretrained(bases / kind)
    total = weight = 0
    for sample, (ids, weights) in enumerate(handed[0].reports[:5]):
        images = materials.train.images.batch([sample])
        prefix, mask = model.prefix(images, *model.image_features(images), torch.zeros(1, 0))
        words = model.embed(torch.cat([ids.new_tensor([model.boundary]), ids[:-1]]))
        logits = published(inputs_embeds=torch.cat([prefix[mask], words])[None]).logits[0, -len(ids) :]
        total -= (logits.log_softmax(dim=1)[range(len(ids)), ids] * weights).sum().item()
        weight += weights.sum().item()
    loss = handed[0].losses(materials.train.images.batch(range(5)), 0)["loss"]
    assert loss.item() == pytest.approx(total / weight, abs=1e-5)


def test_attested_allows_only_training_sentences_and_each_once(built, bases):
    with contextlib.chdir(built):
        materials = read_materials(lm.LmParams().needs())
        params = LmTrain(model=str(bases / "gpt2"), max_tokens=250, attested=2)
        model = lm.Model.fit(materials, params, lambda *_: None).eval()
        counts = materials.table("preprocess", "sentences")["text"].value_counts()
        with pytest.raises(cxrscribe.CxrscribeError, match="occurs 999 times"):
            lm.Model.fit(materials, params.model_copy(update={"attested": 999}), lambda *_: None)
    for report in model.write(materials.val.images.batch([0, 1]), LmGenerate(min_tokens=250, no_repeat=0)):
        written = [sentence.text.lower() for sentence in report.sentences]
        assert len(report.text) >= 150 and len(set(written)) == len(written) > 1
        assert (counts[written] >= 2).all()  # so none is cut off at max_tokens
    assert model.quotes_training_text
    [letter], [unused] = model.encode("e"), model.encode("~")
    logits = model.language_model.get_output_embeddings()(torch.ones(32))
    published = transformers.AutoModelForCausalLM.from_pretrained(bases / "gpt2").lm_head(torch.ones(32))
    assert logits[letter].item() == pytest.approx(published[letter].item(), abs=1e-6)
    assert logits.softmax(dim=0)[unused] == 0


def test_attested_writes_only_the_named_findings_and_repeats_no_run(built, bases):
    with contextlib.chdir(built), pytest.MonkeyPatch.context() as patch:
        patch.setattr(lm, "_LEAST_STUDIES", 2)
        materials = read_materials(lm.LmParams().needs())
        params = LmTrain(model=str(bases / "gpt2"), max_tokens=400, normal_share=0)
        model = lm.Model.fit(materials, params, lambda *_: None).eval()
        usual = lm.Model.fit(materials, params.model_copy(update={"normal_share": 0.25}), lambda *_: None)
    sentences, batch = model.blueprint.facts["sentences"], materials.val.images.batch([0])
    dropped = sentences.keys() - usual.blueprint.facts["sentences"].keys()
    assert dropped and not any(sentences[text] for text in dropped)

    def written(threshold):
        [report] = model.write(batch, LmGenerate(threshold=threshold, min_tokens=400, no_repeat=8))
        return [f" {sentence.text.lower()}" for sentence in report.sentences]

    assert not any(sentences[text[1:]] for text in written(threshold=1))
    everything = written(threshold=0)
    assert any(sentences[text[1:]] for text in everything)
    for a, b in combinations(everything, 2):  # a token is a letter here
        assert not any(a[at : at + 8] in b for at in range(len(a) - 7))


def test_it_imports_only_the_public_interface():
    for file in Path(lm.__file__).parent.glob("*.py"):
        imports = [
            node.module for node in ast.walk(ast.parse(file.read_text())) if isinstance(node, ast.ImportFrom)
        ]
        ours = [name for name in imports if name.startswith("cxrscribe.")]
        assert all(name.startswith(("cxrscribe.plugins.", "cxrscribe.generators.lm.")) for name in ours)
