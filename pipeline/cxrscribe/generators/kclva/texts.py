"""The training reports as KCLVA's text student and text teacher see them."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from cxrscribe.encoders.text import TextEncoder
from cxrscribe.generators.common.batch import ImageBatch
from cxrscribe.generators.common.materials import Materials
from cxrscribe.generators.kclva.view_attention import token_kinds
from cxrscribe.io.artifacts import read_json


@dataclass(frozen=True)
class TextBatch:
    states: Tensor
    """(studies, tokens, trunk width)."""
    mask: Tensor
    """(studies, tokens)."""
    kinds: Tensor
    """(radiographs, tokens): see `token_kinds`."""
    teacher: Tensor
    """(radiographs, teacher width)."""


class Texts(nn.Module):
    """Reads the frozen trunk's cached states, or holds the trunk when it is fine-tuned."""

    def __init__(self, materials: Materials, fine_tune: bool) -> None:
        super().__init__()
        studies = materials.train.study_ids
        tokens = materials.table("text_features", "tokens").set_index("study_id").loc[studies]
        self.ids, self.first_state = tokens["ids"].tolist(), tokens["first_state"].tolist()
        self.starts, self.ends = tokens["starts"].tolist(), tokens["ends"].tolist()
        terms = materials.table("terms", "terms")
        spans, by_study = terms[["start", "end", "views"]].to_numpy(), terms.groupby("study_id").indices
        self.terms = [spans[by_study.get(study, [])] for study in studies]
        self.views = materials.views
        self.teacher = materials.array("teachers", "text")
        self.teacher_rows = (
            materials.table("teachers", "text").set_index("study_id").loc[studies, "row"].to_numpy()
        )
        self.trunk: TextEncoder | None = None
        if fine_tune:
            encoder = read_json(materials.folders["text_features"] / "encoder.json")
            self.trunk = TextEncoder(encoder["name"], encoder["revision"] or "main")
        else:
            self.states = materials.array("text_features", "states")
        self.width = self.trunk.width if self.trunk else self.states.shape[1]

    def forward(self, images: ImageBatch) -> TextBatch:
        device = images.owner.device
        ids = [self.ids[sample].tolist() for sample in images.samples]
        if self.trunk:
            states = self.trunk(ids)
        else:
            firsts = [self.first_state[sample] for sample in images.samples]
            cached = [
                torch.tensor(self.states[first : first + len(own)])
                for first, own in zip(firsts, ids, strict=True)
            ]
            states = pad_sequence(cached, batch_first=True).to(device).float()
        mask = torch.arange(states.shape[1]) < torch.tensor([len(own) for own in ids])[:, None]
        samples = images.samples[images.owner.cpu().numpy()]
        kinds = [
            torch.from_numpy(
                token_kinds(self.starts[sample], self.ends[sample], self.terms[sample], self.views[row])
            )
            for sample, row in zip(samples, images.rows, strict=True)
        ]
        teacher = torch.from_numpy(self.teacher[self.teacher_rows[samples]].astype(np.float32))
        return TextBatch(
            states, mask.to(device), pad_sequence(kinds, batch_first=True).to(device), teacher.to(device)
        )
