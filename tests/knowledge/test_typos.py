import pytest

from tests.knowledge.reading import said

WORDS = (
    "pneumothorax effusion pneumonia atelectasis cardiomegaly consolidation edema opacity pneumoperitoneum"
)


@pytest.mark.parametrize("word", WORDS.split())
def test_any_letter_may_be_dropped_doubled_or_swapped(word):
    for i in range(len(word) - 1):
        before, letter, following, rest = word[:i], word[i], word[i + 1], word[i + 2 :]
        for typed in (following, letter + letter + following, following + letter):
            assert said(f"No {before}{typed}{rest}.") == {f"{concept}-" for concept in said(word)} != set()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Infusion, enema, module, confusion, scared.", ""),
        ("Hepatomegaly, hepatoma, hypolucent, pneumatosis.", ""),
        ("Lobulated effusion.", "pleural_effusion"),
        ("Pneumoperitonium.", "pneumoperitoneum"),
        ("Hemoperitonium.", "hemoperitoneum"),
        ("Lungs withot efusion.", "pleural_effusion-"),
    ],
)
def test_a_look_alike_is_not_a_typo(text, expected):
    assert said(text) == set(expected.split())
