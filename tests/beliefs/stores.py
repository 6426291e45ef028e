"""Scratch stores from .lm text, and random ones."""

from datetime import datetime

from hypothesis import settings
from hypothesis import strategies as st

from lumen_pipeline.beliefs.editing import ScratchStore

NOW = datetime(2026, 6, 1)
seeded = settings(max_examples=40, deadline=None, derandomize=True, database=None)


def store_of(text="", now=NOW):
    store = ScratchStore(clock=lambda: now)
    store.declare(text)
    return store


def sketch(records, beliefs, more="", confidence=0.8):
    """`beliefs` maps each id to its sources, as words."""
    lines = [f'record {name} in reasoning\n  "{name}"' for name in records.split()]
    for name, sources in beliefs.items():
        cited = f"\n  from: {sources}" if sources else ""
        lines.append(f'believe {name} in reasoning\n  "{name}"\n  confidence: {confidence}{cited}')
    return store_of("\n".join([*lines, more]))


def states(store):
    return {name: store.query(name).state for name in store.graph.beliefs}


@st.composite
def shapes(draw):
    """Records, and beliefs that each cite up to three earlier nodes."""
    records = [f"r{number}" for number in range(draw(st.integers(2, 4)))]
    beliefs = {}
    for number in range(draw(st.integers(3, 10))):
        sources = st.lists(st.sampled_from([*records, *beliefs]), max_size=3, unique=True, min_size=number < 3)
        beliefs[f"b{number}"] = " ".join(draw(sources))
    return " ".join(records), beliefs
