"""Describe what has attention and why, as plain data for the command line, the report and agents. Loads no model."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime
from itertools import islice, pairwise
from typing import Any

from lumen_pipeline.core.settings.reflection import PRESETS
from lumen_pipeline.reflection.attention.scoring import TURNS, Attention, Scored, read_attention, read_concerns
from lumen_pipeline.reflection.state import Thought, is_on, last_tick
from lumen_pipeline.reflection.tick import Tick, open_tick, spent_today
from lumen_pipeline.reflection.tiers import tier_for
from lumen_pipeline.store.home import Home

Data = dict[str, Any]


def attention_state(home: Home, now: datetime, profile: str | None = None, count: int = 5) -> Data:
    """Return the loop's state, its latest thoughts and, as `focus`, what the next turns would go to."""
    tick, last = open_tick(home, now, profile), last_tick(home)
    attention = read_attention(tick)
    upcoming = islice(attention.follow(TURNS.read(home)), count)
    return {
        "running": is_on(home),
        "profile": tick.profile,
        "tick": last.number,
        "last_tick_at": last.at and last.at.isoformat(),
        "tiers": ["arithmetic", *tick.tiers.backends],
        "spent_today": spent_today(home),
        "max_cost_per_day": tick.settings.reflection.max_cost_per_day,
        "concerns": dict.fromkeys(("belief", "question", "goal"), 0) | Counter(c.kind for c in attention.concerns),
        "focus": [_focus(tick, scored) for scored, _ in upcoming],
        "thoughts": [thought_json(thought) for thought in reversed(tick.thoughts) if thought.outcome != "upheld"][
            :count
        ],
    }


def list_profiles(home: Home) -> list[Data]:
    """Return the preset and the user's own attention profiles."""
    settings = home.settings().reflection
    return [
        {"name": name, "preset": profile is PRESETS.get(name), "in_use": name == settings.profile}
        | profile.model_dump()
        for name, profile in settings.all_profiles.items()
    ]


def compare_profiles(home: Home, now: datetime, first: str, second: str, turns: int = 12) -> Data:
    """Return the first turns that two profiles would take over the same concerns. Nothing is stored."""
    tick = open_tick(home, now)
    concerns = read_concerns(tick)
    paths = []
    for name in (first, second):
        attention = Attention(concerns, name, tick.settings.reflection.named(name), now)
        paths.append([_focus(tick, scored) for scored, _ in islice(attention.follow([]), turns)])
    ids = [[turn["id"] for turn in path] for path in paths]
    return {
        "profiles": [_summary(name, path) for name, path in zip((first, second), paths, strict=True)],
        "shared": len(set(ids[0]) & set(ids[1])),
        "diverge_at": next((n for n, (a, b) in enumerate(zip(*ids, strict=False), 1) if a != b), None),
    }


def thought_json(thought: Thought) -> Data:
    """Return a thought as JSON values, without the keys of its messages."""
    fields = asdict(thought) | {"thought_at": thought.thought_at.isoformat()}
    return {name: value for name, value in fields.items() if name != "message_keys"}


def _summary(name: str, path: Sequence[Data]) -> Data:
    topics = [turn["topic"] for turn in path]
    switches = sum(before != after for before, after in pairwise(topics))
    return {"name": name, "topics": len(set(topics)), "switches": switches, "turns": path}


def _focus(tick: Tick, scored: Scored) -> Data:
    concern = scored.concern
    return {
        "kind": concern.kind,
        "id": concern.id,
        "text": concern.text,
        "topic": tick.topics.get(concern.topic_id or ""),
        "score": scored.score,
        "parts": scored.parts,
        "reasons": list(concern.reasons),
        "wanted_tier": tier_for(scored.score),
        "tier": tick.tiers.best(tier_for(scored.score)),
    }
