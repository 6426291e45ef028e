import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lumen_pipeline.sources.secrets import prose, shapes, structured
from lumen_pipeline.sources.secrets.values import AnchoredPattern

MODULES = (structured, shapes, prose)
SEARCHES = {name: v for module in MODULES for name, v in vars(module).items() if isinstance(v, AnchoredPattern)}
ENDINGS = [" code", " key", " phrase", " security number", " for the gate", "_key=v", "_token=v", "=v", " -p v", " v"]
ENDINGS += [
    " 48213",
    " number",
    "('token', 'v')",
    "('al', 'plum')",
    " in with al and v",
    " by 'v'",
    " -u a:v",
    ": basic abcdefgh",
    " de passe v",
    " Abc123defghijklmnopqrst",
    "'s my key Ab123" + "c" * 20,
]


def spans(pattern, text):
    return [match.span() for match in pattern.finditer(text)]


@pytest.mark.parametrize("name", SEARCHES)
def test_every_word_of_a_pattern_that_can_start_a_match_is_an_anchor(name):
    search = SEARCHES[name]
    words = sorted({*re.findall(r"[\w-]{2,}", search.pattern.pattern.replace(r"\b", " "))})
    text = "\n".join(f"{lead}{word}{ending}" for word in words for ending in ENDINGS for lead in ("", "_"))
    for written in (text, text.upper()):
        assert spans(search, written) == spans(search.pattern, written)
    assert spans(search, text)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(["pass", "word", "PIN", "pİn", "paſs", "ı", "Key", "api", " ", "=", "_", "x1", "é"])))
def test_anchors_change_no_match_in_any_case(pieces):
    for search in SEARCHES.values():
        assert spans(search, "".join(pieces)) == spans(search.pattern, "".join(pieces))
