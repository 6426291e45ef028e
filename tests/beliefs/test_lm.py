import re
from datetime import timedelta
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lumen_pipeline.beliefs.editing import ScratchStore
from lumen_pipeline.beliefs.lm.syntax import write_string
from lumen_pipeline.beliefs.lm.writing import document_of
from lumen_pipeline.errors import LumenError
from tests.beliefs.stores import NOW, seeded, store_of

ROOT = Path(__file__).parents[2]
TEXT = st.text(st.characters(exclude_categories=["Cs"]) | st.sampled_from('"\\\n#/'), max_size=8).map("x{}".format)
NAMES = st.sampled_from(["a", "in", "from", "é-1", "two words", 'q"#', "1st", "x-", "evidence", "a->b"])
FRAMES = """
frame f
  decay: linear rate: 0.0000001
  composition: dempster-shafer
  on_stale_derivation: mark_suspect
frame g
  decay: step at: 90s to: 0
  source: "model // 3"
bridge over : f -> g
  loss: "detail"
entity "Acme Inc": Acme
correlation e0 e1: 0.25
query q
  target: a
  select: source-changes
  where: reason contains "a # b"
"""


@seeded
@given(st.lists(NAMES, min_size=4, unique=True), st.data())
def test_any_store_round_trips(names, data):
    clock = [NOW]
    store = ScratchStore(clock=lambda: clock[0])
    store.declare(FRAMES)
    frames, shares = st.sampled_from(["f", "g", "empirical"]), st.floats(0, 1)
    for place, name in enumerate(names):
        clock[0] += timedelta(microseconds=data.draw(st.integers(0, 10**13)))
        sources = data.draw(st.lists(st.sampled_from(names[:place]), max_size=2)) if place > 1 else None
        if sources is None:
            store.assert_record(name, data.draw(TEXT), data.draw(frames))
        elif data.draw(st.booleans()):
            store.believe(name, data.draw(TEXT), data.draw(shares), data.draw(frames), sources)
        else:
            items = (
                f"  evidence e{n}\n    lr: [0.5, 3]\n    source: {write_string(s)}\n" for n, s in enumerate(sources)
            )
            store.declare(f"believe {write_string(name)} in {data.draw(frames)}\n  prior: [0, 0.7]\n{''.join(items)}")
    verbs = st.sampled_from(["retract", "contract", "revise", "dispute", "correct", "reinstate", "recover", "confirm"])
    for verb, name in data.draw(st.lists(st.tuples(verbs, st.sampled_from(names)), max_size=8)):
        clock[0] += timedelta(hours=data.draw(st.integers(0, 1)))
        try:
            getattr(store, verb)(name, *([] if verb in ("reinstate", "recover", "confirm") else [data.draw(TEXT)]))
        except LumenError:
            continue
    again = store_of(store.export("lm"), clock[0])
    assert document_of(again.graph) == document_of(store.graph)
    assert again.export("json") == store.export("json")


def test_what_tripped_other_parsers():
    store = store_of("""
believe late in slow  # cites what comes below
\t"See https://example.org/#top\\n\\"quoted\\""
\tfrom: one two, three
\tevidence unheard
\t\tlr: 9
\t\tconfidence: 0
\t\tsource: four
\tprior: 0.3
frame slow
  decay: exponential halflife: 5y
bridge b: slow->reasoning
record one in slow
record two in slow
record three in slow
record four in slow
retract two reason: "wrong"
""")
    late = store.query("late")
    assert (late.content, late.state) == ('See https://example.org/#top\n"quoted"', "suspect")
    assert late.confidence == pytest.approx(0.3)
    assert store.graph.sources("late") == ("one", "two", "three", "four")
    assert store.graph.frames["slow"].decay.days == 1825


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("believe b in reasoning\n  confidance: 0.5", "3:3: expected"),
        ("believe b in reasoning\n  confidence: 1.5", "3:15: expected a number from 0 to 1"),
        ('record r in reasoning\n  "open', "3:3: expected"),
        ('record r in reasoning\n  at: "yesterday"', "3:7: expected a date"),
        ("record r in nowhere", "2:8: no frame is called nowhere"),
        ("record fine in reasoning", "2:8: the id fine is already taken"),
        ("believe b in reasoning\n  from: ghost", "2:9: b cites ghost"),
        ("believe b in reasoning\n  from: c\nbelieve c in reasoning\n  from: b", "2:9: b would derive from itself"),
        ("believe b in reasoning\n  evidence e\n    lr: 0", "4:9: expected a likelihood ratio above zero"),
        ("believe b in reasoning\n  prior: [0.7, 0.2]", "3:11: expected the lower bound first"),
        ("frame f\n  composition: magic", "3:16: expected 'bayesian'"),
        ("bridge x: a b\nbridge x: a c", "3:8: bridge x is declared twice"),
        ("retract ghost", "2:9: no record is called ghost"),
        ("query q\n  target: b\n  select: source-changes\n  where: colour = red", "5:10: no field is called colour"),
        ('import "absent.lm"', "2:8: .*absent.lm: No such file"),
        ('import "bad.lm"', "2:8: the imports form a cycle"),
    ],
)
def test_an_error_gives_its_place_and_loads_nothing(tmp_path, text, error):
    (path := tmp_path / "bad.lm").write_text(f"record fine in reasoning\n{text}")
    store = store_of()
    before = store.export("lm")
    with pytest.raises(LumenError, match=f"^{re.escape(str(path))}:{error}"):
        store.load(path)
    assert store.export("lm") == before


def test_imports_are_relative_load_once_and_keep_their_order(tmp_path):
    (tmp_path / "parts").mkdir()
    files = {
        "main.lm": 'record last in reasoning\nimport "parts/a.lm"\nimport "parts/b.lm"',
        "parts/a.lm": 'import "shared.lm"\nrecord a in reasoning',
        "parts/b.lm": 'import "../parts/shared.lm"\nrecord b in reasoning',
        "parts/shared.lm": "record shared in reasoning",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    store = store_of()
    store.load(tmp_path / "main.lm")
    assert [row.id for row in store.timeline()] == ["shared", "a", "b", "last"]


def test_the_examples_load_without_a_problem():
    manual = "\n".join(re.findall(r"```lm\n(.*?)```", (ROOT / "docs/reference/lm.md").read_text(), re.DOTALL))
    for text in (manual, (ROOT / "data/sample/bakery.lm").read_text()):
        store = ScratchStore()
        assert store.declare(text).warnings == store.validate() == []
        assert store.beliefs()
