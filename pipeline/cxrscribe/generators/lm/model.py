"""Projected image tokens, after the indication if there is one, are the prefix of a causal language model."""

import re
from collections import Counter
from functools import cache, partial
from itertools import compress
from typing import Self

import torch
from peft import LoraConfig, inject_adapter_in_model
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForCausalLM, AutoTokenizer, GenerationConfig
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D

from cxrscribe.generators.lm.params import LmGenerate, LmParams, LmTrain
from cxrscribe.plugins.generator import (
    Blueprint,
    CxrscribeError,
    Generator,
    ImageBatch,
    Loop,
    Materials,
    Objective,
    Pretrained,
    Report,
    Sentence,
    Split,
    Vision,
    save_only_trained,
)

Ids = tuple[int, ...]
_WIDTH, _DROPOUT = 256, 0.2
_LEAST_STUDIES = 10  # with a finding, for `finding_loss` to predict it
_MOST_ENTROPY = 20.0  # what a validation token counts for, at most, since `KnownTokens` rules some out


class KnownTokens(nn.Module):
    """An output layer that scores only the training reports' tokens, which halves a small model's work."""

    known: Tensor

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.weight, self.bias = layer.weight, layer.bias
        self.register_buffer("known", torch.zeros(len(layer.weight), dtype=torch.bool))

    def forward(self, states: Tensor) -> Tensor:
        own = F.linear(states, self.weight[self.known], None if self.bias is None else self.bias[self.known])
        logits = own.new_full((*states.shape[:-1], len(self.known)), -1e4)
        logits[..., self.known] = own
        return logits


def _attested(materials: Materials, params: LmTrain) -> dict[str, list[str]]:
    """The sentences that may be written, each with the findings that all of its reports have."""
    found = dict(zip(materials.train.study_ids, materials.findings(materials.train), strict=True))
    whole, kept = materials.table("preprocess", "sentences").query("~has_placeholder"), {}
    for text, studies in whole.groupby("text")["study_id"]:
        shared = set.intersection(*(found[study] for study in studies))
        if len(studies) >= max(params.attested, 0 if shared else params.normal_share * len(found)):
            kept[text] = sorted(shared)
    if not kept:
        raise CxrscribeError(f"No training sentence occurs {params.attested} times: lower lm's attested.")
    return kept


@cache
def _runs(ids: Ids, length: int) -> set[Ids]:
    """Each run of that many tokens, and the whole."""
    return {ids, *(ids[at : at + length] for at in range(len(ids) - length + 1) if length)}


class Model(Generator):
    section = LmParams
    params: LmTrain

    def __init__(self, params: LmTrain, blueprint: Blueprint) -> None:
        super().__init__(params, blueprint)
        self.quotes_training_text = bool(params.attested)
        base = Pretrained(**blueprint.facts["base_model"])
        self.tokenizer = base.load(AutoTokenizer)
        self.language_model = base.load(AutoModelForCausalLM, dtype=getattr(torch, params.dtype))
        self.language_model.requires_grad_(params.tune == "all")
        for name, layer in list(self.language_model.named_modules()):
            if isinstance(layer, NewGELUActivation):  # GPT-2 spells out what torch does in one pass
                self.language_model.set_submodule(name, nn.GELU("tanh"))
            elif isinstance(layer, nn.Dropout) and params.tune != "all":
                layer.p = 0.0
        if params.tune == "lora":
            transposed = any(isinstance(layer, Conv1D) for layer in self.language_model.modules())  # GPT-2
            lora = LoraConfig(
                r=params.lora_rank,
                lora_alpha=params.lora_rank,
                target_modules="all-linear",
                fan_in_fan_out=transposed,
            )
            inject_adapter_in_model(lora, self.language_model)
            for weight in self.language_model.parameters():
                if weight.requires_grad:  # bf16 would lose the optimiser's small steps
                    weight.data = weight.data.float()
        if params.attested:
            self.language_model.set_output_embeddings(
                KnownTokens(self.language_model.get_output_embeddings())
            )
        save_only_trained(self.language_model)
        # The token that ends a report also starts it.
        self.boundary: int = self.tokenizer.eos_token_id
        words = self.language_model.get_input_embeddings()
        self.vision = Vision(blueprint.encoder, params.grid)
        self.summarise = nn.Sequential(nn.Dropout(_DROPOUT), nn.Linear(self.vision.width, _WIDTH), nn.GELU())
        self.project = nn.Sequential(
            nn.Linear(_WIDTH, words.embedding_dim), nn.LayerNorm(words.embedding_dim)
        )
        self.places = nn.Parameter(0.1 * torch.randn(2 * self.vision.tokens, _WIDTH))
        self.register_buffer("scale", words.weight[:4096].detach().float().std())
        self.findings: dict[str, str] = blueprint.facts["findings"]
        """The name of each concept that the classifier predicts."""
        self.classifier = nn.Linear(2 * _WIDTH, len(self.findings)) if self.findings else None
        self._sentences = {
            tuple(self.encode(f" {text}")): set(found) for text, found in blueprint.facts["sentences"].items()
        }

    @classmethod
    def fit(cls, materials: Materials, params: LmTrain, loop: Loop) -> Self:
        studies = Counter(finding for own in materials.findings(materials.train) for finding in own)
        names = materials.table("terms", "concepts").set_index("concept")["name"]
        learned = sorted(own for own in studies if studies[own] >= _LEAST_STUDIES and params.finding_loss)
        facts = {
            "base_model": vars(Pretrained.pin(params.model, params.revision)),
            "sentences": _attested(materials, params) if params.attested else {},
            "findings": {finding: names[finding] for finding in learned},
        }
        model = cls(params, Blueprint(materials.encoder, facts))
        if params.attested:
            texts = set(materials.table("preprocess", "sentences")["text"])
            tokens = {token for text in texts for token in model.encode(f" {text}")}
            model.language_model.get_output_embeddings().known[[*tokens, model.boundary]] = True
        model.vision.prepare(materials.train.images)
        if params.gradient_checkpointing:
            model.language_model.activation_checkpointing_enable()
        loop(Captioning(model, materials), materials.train.images, params)
        return model

    def encode(self, text: str) -> list[int]:
        """Users' text stays text: it cannot spell a special token."""
        return self.tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True)

    def embed(self, ids: Tensor) -> Tensor:
        return self.language_model.get_input_embeddings()(ids.to(self.device))

    def image_features(self, images: ImageBatch) -> tuple[Tensor, Tensor]:
        """(studies, tokens of both views, width), and the mask of the views that exist."""
        features, present = images.by_view(self.summarise(self.vision(images)))
        return features.flatten(1, 2), present.repeat_interleave(self.vision.tokens, dim=1)

    def classify(self, features: Tensor) -> Tensor:
        """Logits, (studies, findings)."""
        views = features.unflatten(1, (2, -1)).mean(dim=2).flatten(1)
        return self.classifier(views).float() if self.classifier else views[:, :0]

    def prompt(self, indication: str, found: list[bool]) -> Tensor:
        """Token ids. Under `finding_prompt`, the names of the findings follow the indication."""
        ids = self.encode(indication)[: self.params.max_tokens]
        if self.params.finding_prompt and self.findings:
            ids += self.encode(f" Findings: {', '.join(compress(self.findings.values(), found)) or 'none'}.")
        return torch.tensor(ids).long()

    def prefix(
        self, images: ImageBatch, features: Tensor, mask: Tensor, found: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The embeddings that come before a report, and their mask. `found` is (studies, findings)."""
        ids = [self.prompt(*own) for own in zip(images.context, found.tolist(), strict=True)]
        prompts = self.embed(pad_sequence(ids, batch_first=True))
        given = pad_sequence([torch.ones(len(own), dtype=torch.bool) for own in ids], batch_first=True)
        projected = (self.scale * self.project(features + self.places)).to(prompts.dtype)
        return torch.cat([prompts, projected], dim=1), torch.cat([given.to(self.device), mask], dim=1)

    def writable(self, found: list[bool]) -> set[Ids]:
        """Under `attested`. If the prompt names findings, no sentence may bring in another."""
        named, prompted = set(compress(self.findings, found)), self.params.finding_prompt and self.findings
        return {ids for ids, own in self._sentences.items() if own <= named or not prompted}

    def next_tokens(self, writable: list[set[Ids]], params: LmGenerate, study: int, ids: Tensor) -> list[int]:
        """Those that go on with a sentence which repeats neither an earlier one nor a run of its tokens."""
        unused, start = writable[study], Ids()
        for token in ids.tolist():
            if (start := (*start, token)) in unused:
                runs = _runs(start, params.no_repeat)
                unused, start = {own for own in unused if runs.isdisjoint(_runs(own, params.no_repeat))}, ()
        allowed = list({own[len(start)] for own in unused if own[: len(start)] == start})
        may_end = not start and len(ids) >= max(params.min_tokens, 1)
        return [*allowed, self.boundary] if may_end or not allowed else allowed

    def generate(self, images: ImageBatch, params: LmGenerate) -> list[Report]:
        if (guided := params.guidance > 0) and (params.beams > 1 or not self.params.unconditioned):
            raise CxrscribeError("lm's guidance needs one beam, and training with unconditioned above 0.")
        features, present = self.image_features(images)
        found = self.classify(features).sigmoid() > params.threshold
        prefix, mask = self.prefix(images, features, present, found)
        writable = list(map(self.writable, found.tolist()))
        allowed = partial(self.next_tokens, writable, params) if self.params.attested else None
        start = torch.full((len(images), 1), self.boundary, device=self.device)
        self.language_model.generation_config = GenerationConfig()  # not the base model's, which may sample
        written = self.language_model.generate(
            inputs_embeds=torch.cat([prefix, self.embed(start)], dim=1),
            attention_mask=F.pad(mask, (0, 1), value=True).long(),
            num_beams=params.beams,
            prefix_allowed_tokens_fn=allowed,
            min_new_tokens=0 if allowed else params.min_tokens,
            max_new_tokens=self.params.max_tokens,
            no_repeat_ngram_size=0 if allowed else params.no_repeat,
            guidance_scale=1 + params.guidance if guided else None,
            negative_prompt_ids=start if guided else None,
            eos_token_id=self.boundary,
            pad_token_id=self.boundary,
        )
        return [self._report(ids) for ids in written.tolist()]

    def _report(self, ids: list[int]) -> Report:
        """One that reached `max_tokens` ends with its last whole sentence, if it has any."""
        text = " ".join(self.tokenizer.decode(ids, skip_special_tokens=True).split())
        sentences = re.split(r"(?<=\.) ", text)
        if ids[-1] != self.boundary and not text.endswith("."):
            sentences = sentences[:-1] or sentences
        return Report([Sentence(own[0].upper() + own[1:]) for own in sentences if own])


class Captioning(Objective):
    def __init__(self, model: Model, materials: Materials) -> None:
        super().__init__()
        self.model, self.params, self.val = model, model.params, materials.val
        self.save_every = model.params.save_every
        self.reports = self._reports(materials, materials.train)
        self.val_reports = self._reports(materials, materials.val)
        self.labels, self.val_labels = (
            torch.tensor([[name in own for name in model.findings] for own in materials.findings(split)])
            for split in (materials.train, materials.val)
        )
        if model.classifier:
            model.classifier.bias.data = self.labels.float().mean(dim=0).logit(1e-3)

    def _reports(self, materials: Materials, split: Split) -> list[tuple[Tensor, Tensor]]:
        """Each sample's token ids, up to the one that ends the report, and their weights."""
        terms = materials.table("terms", "terms", split)
        terms = terms[terms["kind"].isin(["finding", "device"]) & (terms["assertion"] != "absent")]
        asserting = set(zip(terms["study_id"], terms["position"], strict=True))
        sentences = materials.table("preprocess", "sentences", split).sort_values(["study_id", "position"])
        tokens: dict[str, list[tuple[int, float]]] = {}
        for study, position, text in sentences[["study_id", "position", "text"]].itertuples(index=False):
            weight = self.params.finding_weight if (study, position) in asserting else 1.0
            tokens.setdefault(study, []).extend((token, weight) for token in self.model.encode(f" {text}"))
        reports = ([*tokens.get(study, []), (self.model.boundary, 1.0)] for study in split.study_ids)
        columns = (zip(*report[: self.params.max_tokens], strict=True) for report in reports)
        return [(torch.tensor(ids), torch.tensor(weights)) for ids, weights in columns]

    def rate(self, parameter: str) -> float:
        whole = self.params.tune == "all" and parameter.startswith("model.language_model.")
        return self.params.model_rate if whole else 1.0

    def _entropy(
        self, reports: list[tuple[Tensor, Tensor]], prefix: Tensor, mask: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Each token's cross-entropy and weight. Short reports run apart from long ones, to save padding."""
        by_length = torch.tensor([len(ids) for ids, _ in reports]).argsort(stable=True)
        halves = [half.tolist() for half in by_length.chunk(2)]
        entropy = [self._run([reports[at][0] for at in half], prefix[half], mask[half]) for half in halves]
        weights = torch.cat([reports[at][1] for at in by_length.tolist()])
        return torch.cat(entropy), weights.to(mask.device)

    def _run(self, reports: list[Tensor], prefix: Tensor, mask: Tensor) -> Tensor:
        ids = pad_sequence(reports, batch_first=True, padding_value=-1).to(mask.device)
        real, language_model = ids >= 0, self.model.language_model
        inputs = self.model.embed(F.pad(ids[:, :-1].clamp(min=0), (1, 0), value=self.model.boundary))
        used = mask.any(dim=0)
        prefix, mask = prefix[:, used], torch.cat([mask[:, used], real], dim=1).long()
        # The output layer is as costly as all the others in a small model, so it is spared the padding.
        with language_model.get_output_embeddings().register_forward_pre_hook(lambda _, own: own[0][real]):
            logits = language_model(
                inputs_embeds=torch.cat([prefix, inputs], dim=1),
                attention_mask=mask,
                position_ids=(mask.cumsum(dim=1) - 1).clamp(min=0),  # as `generate` numbers them
                logits_to_keep=ids.shape[1],
                use_cache=False,
            ).logits
        return F.cross_entropy(logits.float(), ids[real], reduction="none")

    def losses(self, images: ImageBatch, progress: float) -> dict[str, Tensor]:
        features, present = self.model.image_features(images)
        labels = self.labels[images.samples].to(features.device)
        prefix, mask = self.model.prefix(images, features, present, labels)
        mask = mask & (torch.rand(len(images), 1, device=mask.device) >= self.params.unconditioned)
        entropy, weights = self._entropy([self.reports[sample] for sample in images.samples], prefix, mask)
        caption = (entropy * weights).sum() / weights.sum()
        if not self.model.classifier:
            return {"loss": caption}
        logits = self.model.classify(features)
        findings = F.binary_cross_entropy_with_logits(logits, labels.float(), reduction="sum") / len(images)
        return {
            "loss": caption + self.params.finding_loss * findings,
            "caption": caption,
            "findings": findings,
        }

    def finish_epoch(self) -> dict[str, float]:
        """The validation cross-entropy per token chooses the epoch."""
        total = tokens = 0.0
        for images in self.val.images.batches(self.model.device, self.params.batch_size):
            features = self.model.image_features(images)
            prefix = self.model.prefix(images, *features, self.val_labels[images.samples])
            entropy, _ = self._entropy([self.val_reports[sample] for sample in images.samples], *prefix)
            total, tokens = total + float(entropy.clamp(max=_MOST_ENTROPY).sum()), tokens + len(entropy)
        return {"score": -total / tokens, "caption": total / tokens}
