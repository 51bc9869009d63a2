import pytest

from cxrscribe.knowledge.conflicts import conflicting_statements, standings
from tests.knowledge.reading import default_extractor, statements


@pytest.fixture(scope="module")
def pairs():
    return set(conflicting_statements(default_extractor().terminology))


def listed(text, pairs):
    first, second = (f"{term.concept}:{term.assertion}" for term in statements(text))
    return (first, second) in pairs


def contradicts(text):
    return bool(default_extractor().contradictions(default_extractor().extract(text)))


@pytest.mark.parametrize(
    "text",
    [
        "The lungs are clear. Left basilar opacity.",
        "Heart size is normal. Cardiomegaly.",
        "Cardiomediastinal silhouette within normal limits. The heart is enlarged.",
        "Bony structures are intact. Rib fracture.",
        "The bones are unremarkable. Degenerative changes of the spine.",
        "No acute bony abnormality. Rib fracture.",
        "No effusion. Possible left effusion.",
        "No left effusion. Bilateral effusions.",
        "No large effusion. Massive effusion.",
        "No focal airspace disease. Right lower lobe consolidation.",
    ],
)
def test_contradictions(text, pairs):
    assert contradicts(text)
    assert listed(text, pairs)


@pytest.mark.parametrize(
    "text",
    [
        "No right effusion. Left effusion.",
        "No large effusion. Small effusion.",
        "No acute bony abnormality. Old rib fracture.",
        "No displaced fracture. Nondisplaced fracture.",
        "No other nodules. Left apical nodule.",
        "The spine is intact. Rib fracture.",
        "Bony structures are intact. Degenerative changes.",
        "The right lung is clear. Left basilar opacity.",
    ],
)
def test_sides_sites_and_qualifiers_reconcile_a_listed_pair(text, pairs):
    assert not contradicts(text)
    assert listed(text, pairs)


@pytest.mark.parametrize(
    "text",
    [
        "No acute bony abnormality. Degenerative changes.",
        "The lungs are otherwise clear. Left basilar opacity.",
        "No consolidation. Left basilar opacity.",
        "The lungs are clear. The lungs are hyperinflated.",
    ],
)
def test_compatible_statements(text, pairs):
    assert not contradicts(text)
    assert not listed(text, pairs)


def test_a_finding_overrules_denial_and_doubt_and_is_kept_once():
    terms = statements("No effusion. Left effusion. Left effusion. Right effusion. Possible right effusion.")
    expected = ["overruled", "kept", "duplicate", "kept", "overruled"]
    assert standings(default_extractor().terminology, terms) == expected
