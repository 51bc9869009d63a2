"""The spaCy pipelines: scispaCy's tokenizer, which needs no model, and the optional parser."""

import warnings
from typing import Any

from cxrscribe.errors import CxrscribeError, first_line


def load_tokenizer() -> Any:
    """A pipeline that only tokenises. Sources link on its tokens, so a model never loses a term."""
    import spacy
    from scispacy.custom_tokenizer import combined_rule_tokenizer

    nlp = spacy.blank("xx")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Possible set union", FutureWarning)  # in scispaCy's own patterns
        nlp.tokenizer = combined_rule_tokenizer(nlp)
    return nlp


def load_parser(model: str) -> Any:
    import spacy

    try:
        nlp = spacy.load(model)
    except (OSError, ValueError, ImportError) as error:
        raise CxrscribeError(
            f"terms.spacy_model: cannot load {model} ({first_line(error)[:120]}): install it, or set null."
        ) from error
    if not nlp.has_pipe("parser"):
        raise CxrscribeError(f"terms.spacy_model: {model} has no parser: name another model, or set null.")
    return nlp
