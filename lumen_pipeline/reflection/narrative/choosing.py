"""Choose the little that a digest shows."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo

from lumen_pipeline.core.rows.findings import Finding
from lumen_pipeline.core.rows.goals import Goal, GoalEvent
from lumen_pipeline.core.rows.questions import Question
from lumen_pipeline.core.rows.reflection import Thought
from lumen_pipeline.reflection.goals.settling import Standing
from lumen_pipeline.reflection.goals.telling import happening, last_word, remarks
from lumen_pipeline.reflection.narrative.news import News
from lumen_pipeline.synthesis.outline import Entry, Outline, Pair, Section

MOST_LEARNED, MOST_CHANGES, MOST_QUESTIONS, MOST_GOALS, MOST_FINDINGS = 8, 5, 3, 5, 3
MOST_RESONANCES, MOST_RESONATING = 2, 3
# The sections of a topic's page whose beliefs are plain and current. The rest need the marks that they have there.
FIRM: tuple[Section, ...] = ("declared", "established", "stated")


@dataclass(frozen=True, slots=True)
class Asked:
    question: Question
    entries: Sequence[Entry]
    goal: GoalEvent | None
    """Where its goal was stated or added."""


@dataclass(frozen=True, slots=True)
class Pursued:
    goal: Goal
    remarks: Sequence[str]
    source: GoalEvent
    latest: GoalEvent | None
    """Its newest news, which `label` names."""
    label: str


@dataclass(frozen=True)
class Digest:
    now: datetime
    zone: tzinfo
    since: str | None
    new: Sequence[Entry]
    learned: Sequence[Entry]
    changes: Sequence[Pair]
    more_changes: int
    questions: Sequence[Asked]
    more_questions: int
    goals: Sequence[Pursued]
    more_goals: int
    findings: Sequence[Finding]
    resonances: Sequence[Sequence[Entry]]

    @property
    def has_news(self) -> bool:
        return bool(self.learned or self.changes or self.questions or self.goals or self.findings or self.resonances)

    @property
    def outline(self) -> Outline:
        """What an LLM may write about. No side of a tension is in it."""
        return Outline(self.zone, entries=list(self.learned), changes=list(self.changes))


def choose(
    news: News,
    now: datetime,
    zone: tzinfo,
    outlines: Mapping[str, Outline],
    questions: Sequence[Question],
    standing: Standing,
    findings: Sequence[Finding],
    links: Sequence[Thought],
) -> Digest:
    """`questions` are the open ones by rank, `findings` the verified, and `links` the resonances, newest first."""
    entries = {entry.belief.belief_id: entry for outline in outlines.values() for entry in outline.entries}
    new = {key for key in entries if news.is_new("learned", key)}
    pairs = {pair.earlier.belief.belief_id: pair for outline in outlines.values() for pair in outline.changes}
    # What Lumen is about to question is not told as settled.
    doubted = {key for question in questions if question.kind in ("tension", "doubt") for key in question.belief_ids}
    changes = [pair for key, pair in pairs.items() if news.is_new("changed", key) and pair.later.current]
    changes = [pair for pair in changes if pair.later.belief.belief_id not in doubted]
    # Of several beliefs that one replaced, the latest speaks for all.
    changes.sort(key=lambda pair: (pair.later.first, pair.earlier.first))
    changes = list({pair.later.belief.belief_id: pair for pair in changes}.values())[::-1]
    shown = {pair.later.belief.belief_id for pair in changes[:MOST_CHANGES]}
    firm = [entry for outline in outlines.values() for name in FIRM for entry in outline.sections.get(name, ())]
    learned = _varied([entry for entry in firm if entry.belief.belief_id in new - shown - doubted])

    fresh = [question for question in questions if news.is_new("question", question.question_id)]
    asked = [
        Asked(question, [entries[key] for key in question.belief_ids if key in entries], _source(standing, question))
        for question in questions
    ]
    cited = [each for each in asked if each.entries or each.goal]
    pursued = _pursued(news, standing, zone)
    resonances = [
        members[:MOST_RESONATING]
        for link in links
        if len(members := [entries[key] for key in link.belief_ids if key in entries]) > 1
        and news.is_new("resonance", link.thought_id)
    ]
    found = [finding for finding in findings if news.is_new("finding", finding.finding_id)]
    # What is open is shown beside news, but is itself news only once.
    any_news = learned or changes or pursued or found or resonances
    top = cited[:MOST_QUESTIONS] if any_news else [each for each in cited if each.question in fresh][:MOST_QUESTIONS]
    return Digest(
        now=now,
        zone=zone,
        since=news.since,
        new=[entries[key] for key in sorted(new)],
        learned=learned,
        changes=changes[:MOST_CHANGES],
        more_changes=len(changes[MOST_CHANGES:]),
        questions=top,
        more_questions=len(questions) - len(top),
        goals=pursued[:MOST_GOALS],
        more_goals=len(pursued[MOST_GOALS:]),
        findings=found[:MOST_FINDINGS],
        resonances=resonances[:MOST_RESONANCES],
    )


def _varied(entries: Sequence[Entry]) -> list[Entry]:
    """The best of each topic first, so that one busy topic does not fill the page."""
    taken: Counter[str] = Counter()
    turns: list[tuple[bool, int, int, Entry]] = []
    for entry in sorted(entries, key=lambda entry: entry.rank):
        turns.append((entry.section == "stated", taken[entry.topic_id], len(turns), entry))
        taken[entry.topic_id] += 1
    return [entry for *_, entry in sorted(turns, key=lambda turn: (turn[1] // 2, *turn[:3]))[:MOST_LEARNED]]


def _pursued(news: News, standing: Standing, zone: tzinfo) -> list[Pursued]:
    found = []
    for goal in (goal for goal in standing.goals if not goal.parent_id):
        story = standing.events[goal.goal_id]
        new = [event for event in story if news.is_new("goal", event.event_id)]
        source = _stated(goal, story)
        # The user knows what they dropped, and it may never have been a goal.
        if source and new and story[-1].kind not in ("drop", "reject"):
            closing = last_word(new, "achieved", "abandoned") if goal.status != "active" else None
            latest = closing or next((event for event in reversed(new) if event.quote), None)
            latest = latest if latest and latest.happened_at > source.happened_at else None
            found.append(Pursued(goal, remarks(goal, zone), source, latest, happening(latest) if latest else ""))
    return found


def _source(standing: Standing, question: Question) -> GoalEvent | None:
    goal = next((goal for goal in standing.goals if goal.goal_id == question.goal_id), None)
    return _stated(goal, standing.events[goal.goal_id]) if goal else None


def _stated(goal: Goal, story: Sequence[GoalEvent]) -> GoalEvent | None:
    sayings = [event for event in story if event.kind in ("said", "mused", "add")]
    return next((event for event in sayings if event.quote == goal.quote), None)
