import pandas as pd
import pytest
import torch
from torch.nn.functional import normalize

from cxrscribe.generators.teaser.network import Topics
from cxrscribe.generators.teaser.params import Retrieval, TeaserTrain
from cxrscribe.generators.teaser.retrieval import Retriever
from cxrscribe.generators.teaser.search import Index, nearest


@pytest.mark.parametrize("exact_up_to", [0, 10])
@pytest.mark.parametrize(
    ("usable", "expected"), [([True, False, True, True], [0, 2, 3]), ([True, True, True, False], [0, 1, -1])]
)
def test_each_group_searches_its_own_usable_sentences(usable, expected, exact_up_to):
    table = pd.DataFrame(
        {"rare": [False, False, False, True], "usable": usable, "frequency": 1, "asserts": [[]] * 4}
    )
    retriever = Retriever(TeaserTrain(common_queries=2, rare_queries=1), table, 4)
    retriever.gallery.copy_(torch.eye(4))
    topics = normalize(torch.tensor([[[0.1, 0, 0, 1], [0, 1, 0.5, 0], [1, 0, 0, 0]]]), dim=-1)
    rows = retriever.retrieve(Topics(topics, torch.zeros(1, 3), None), Retrieval(exact_up_to=exact_up_to))
    assert rows.tolist() == [expected]


def test_the_index_agrees_with_the_exact_search_on_frequent_and_other_sentences():
    random = torch.Generator().manual_seed(0)
    centres = torch.randn(100, 1, 16, generator=random)
    gallery = normalize((centres + 0.4 * torch.randn(100, 120, 16, generator=random)).flatten(0, 1), dim=-1)
    frequency = 1 + 3000 // (1 + torch.randperm(len(gallery), generator=random))
    usable = torch.rand(len(gallery), generator=random) > 0.2
    bonus = (0.02 * frequency.log()).masked_fill(~usable, -torch.inf)
    topics = normalize(centres + 0.4 * torch.randn(100, 10, 16, generator=random), dim=-1)

    exact = nearest(topics, gallery.half(), bonus)[1]
    found = Index(gallery.half(), frequency, usable).nearest(topics, bonus)

    assert usable[found].all()
    for among in (frequency[exact] > 2, frequency[exact] == 1):
        assert among.sum() > 100
        assert (found == exact)[among].float().mean() > 0.99
