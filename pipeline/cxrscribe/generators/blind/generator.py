"""Search the training sentences for the fixed report with the best BLEU-4 + ROUGE-L."""

from collections.abc import Iterator
from typing import Self

import numpy as np

from cxrscribe.config.base import Section
from cxrscribe.errors import CxrscribeError
from cxrscribe.evaluation.metrics.overlap import bleu, rouge_l
from cxrscribe.gallery.sentences import distinct_sentences
from cxrscribe.generators.blind.params import BlindParams, BlindTrain
from cxrscribe.generators.common.base import Blueprint, Generator, Loop
from cxrscribe.generators.common.batch import ImageBatch
from cxrscribe.generators.common.materials import Materials
from cxrscribe.generators.common.report import Report, Sentence
from cxrscribe.generators.common.wording.expectation import Expectation, ReportBank
from cxrscribe.generators.common.wording.search import Draft, Search, insertions, rearrangements
from cxrscribe.text.protocols import r2gen_tokens

_MOST_REPORTS = 5000
_ROUGE_SAMPLE, _SHORTLIST = 400, 100
_LENGTH_TILT = 0.5


class Model(Generator):
    section = BlindParams

    @classmethod
    def fit(cls, materials: Materials, params: BlindTrain, loop: Loop) -> Self:
        pool = distinct_sentences(materials.table("preprocess", "sentences")).query("whole")[
            : params.sentences
        ]
        if pool.empty:
            raise CxrscribeError("Every training sentence holds a placeholder, so `blind` has none to use.")
        random = np.random.default_rng(params.seed)
        chosen = random.permutation(len(materials.train.references))[:_MOST_REPORTS]
        bank = ReportBank([r2gen_tokens(materials.train.references[sample]) for sample in chosen])
        sentences = [bank.encode(r2gen_tokens(prose)) for prose in pool["prose"]]

        def edits(draft: Draft) -> Iterator[Draft]:
            yield from rearrangements(draft)
            for sentence in set(range(len(sentences))) - set(draft):
                yield from insertions(draft, sentence)
                yield from ((*draft[:place], sentence, *draft[place + 1 :]) for place in range(len(draft)))

        # BLEU turns on length, so the searches range from favouring short reports to favouring long ones.
        texts = []
        for tilt in np.linspace(-_LENGTH_TILT, _LENGTH_TILT, params.restarts + 2)[1:-1]:
            search = Search(Expectation(bank, bank.lengths**tilt, _ROUGE_SAMPLE), sentences, _SHORTLIST)
            start = tuple(random.permutation(min(len(sentences), 30))[:3].tolist())
            texts.append(pool["prose"].iloc[list(search.climb([start], edits))].tolist())

        references = [r2gen_tokens(text) for text in materials.val.references]

        def validation_score(text: list[str]) -> float:
            written = [r2gen_tokens(" ".join(text))] * len(references)
            return bleu(written, references)[3] + rouge_l(written, references)

        return cls(params, Blueprint(None, {"sentences": max(texts, key=validation_score)}))

    def generate(self, images: ImageBatch, params: Section) -> list[Report]:
        return [Report([Sentence(text) for text in self.blueprint.facts["sentences"]])] * len(images)
