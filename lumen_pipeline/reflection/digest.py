"""The digest: a dated page of what was learned, what changed and what is open since the last one."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from typing import Annotated, Literal

from lumen_pipeline.core.rows.beliefs import Support
from lumen_pipeline.core.rows.claims import Claim
from lumen_pipeline.reflection.goals.rows import Goal, GoalEvent, event_label, last_event, status_notes
from lumen_pipeline.reflection.goals.status import GoalList, read_goals
from lumen_pipeline.reflection.questions.queue import read_questions
from lumen_pipeline.reflection.questions.rows import Question
from lumen_pipeline.reflection.research.repository import FINDINGS, INVESTIGATIONS
from lumen_pipeline.reflection.research.rows import Finding, only_verified
from lumen_pipeline.reflection.state import ParquetTable
from lumen_pipeline.reflection.tick import Tick
from lumen_pipeline.steps.publishing import overview_writer
from lumen_pipeline.store.connection import fetch_all
from lumen_pipeline.store.parquet import from_arrow
from lumen_pipeline.synthesis.export import export_digests
from lumen_pipeline.synthesis.history import record_digest
from lumen_pipeline.synthesis.lines import overview_markdown
from lumen_pipeline.synthesis.markup import day, render, with_front_matter
from lumen_pipeline.synthesis.outline import Entry, Outline, Pair, Section, outline_pages

NewsKind = Literal["learned", "changed", "question", "goal", "finding", "resonance"]

MAX_LEARNED, MAX_CHANGES, MAX_QUESTIONS, MAX_GOALS, MAX_FINDINGS = 8, 5, 3, 5, 3
MAX_RESONANCES, MAX_RESONATING = 2, 3
# The sections of a topic's page whose beliefs are plain and current. The rest need the marks that they have there.
FIRM: tuple[Section, ...] = ("declared", "established", "stated")

QUERIES = (
    "FROM claims WHERE belief_id IS NOT NULL",
    "SELECT claim_id, belief_id FROM claims WHERE belief_id IS NOT NULL",
    "SELECT old_id, id FROM aliases",
    "SELECT DISTINCT topic_id, label, path FROM topics JOIN syntheses USING (topic_id) WHERE path = slug || '.md'",
)


@dataclass(frozen=True, slots=True)
class DigestItem:
    """One piece of news that a digest has covered, by name or in a count. It holds no text."""

    kind: Annotated[NewsKind, "learned, changed, question, goal, finding or resonance."]
    item_id: Annotated[str, "The belief, question, goal's event, finding or thought."]
    day: Annotated[str, "The digest's UTC date."]


DIGEST_ITEMS = ParquetTable("told", DigestItem)


@dataclass(frozen=True, slots=True)
class DigestQuestion:
    question: Question
    entries: Sequence[Entry]
    goal: GoalEvent | None
    """The event in which its goal was stated or added."""


@dataclass(frozen=True, slots=True)
class DigestGoal:
    goal: Goal
    remarks: Sequence[str]
    source: GoalEvent
    latest: GoalEvent | None
    """Its newest event, which `label` names."""
    label: str


@dataclass(frozen=True)
class Digest:
    """What the digest's template shows."""

    now: datetime
    zone: tzinfo
    since: str | None
    new: Sequence[Entry]
    learned: Sequence[Entry]
    changes: Sequence[Pair]
    more_changes: int
    questions: Sequence[DigestQuestion]
    more_questions: int
    goals: Sequence[DigestGoal]
    more_goals: int
    findings: Sequence[Finding]
    resonances: Sequence[Sequence[Entry]]

    @property
    def has_news(self) -> bool:
        return bool(self.learned or self.changes or self.questions or self.goals or self.findings or self.resonances)

    @property
    def outline(self) -> Outline:
        """What an LLM may write the overview from. It holds no side of an open conflict."""
        return Outline(self.zone, entries=list(self.learned), changes=list(self.changes))


class News:
    """Tells which items no earlier day's digest has covered, however long ago they were said.

    A day has one digest, so an item that was covered earlier today is still new. `aliases` maps former belief ids to
    current ones, because a belief that a backfill renamed is no newer for it.
    """

    def __init__(self, covered: Iterable[DigestItem], aliases: Mapping[str, str], today: str) -> None:
        self._today = today
        self._before = {(row.kind, aliases.get(row.item_id, row.item_id)): row.day for row in covered}
        self._seen: dict[tuple[NewsKind, str], str] = {}

    @property
    def since(self) -> str | None:
        """The day of the digest before today's."""
        return max((day for day in self._before.values() if day < self._today), default=None)

    def is_new(self, kind: NewsKind, item_id: str) -> bool:
        """Return True if the item belongs in today's digest, and note that it exists."""
        key = (kind, item_id)
        self._seen[key] = self._before.get(key, self._today)
        return self._seen[key] == self._today

    @property
    def has_unreported(self) -> bool:
        return not self._seen.keys() <= self._before.keys()

    @property
    def items(self) -> list[DigestItem]:
        """The rows to keep. Items that no longer exist are dropped, so the file stays as small as the store."""
        return [DigestItem(kind, item_id, day) for (kind, item_id), day in sorted(self._seen.items())]


def write_digest(tick: Tick) -> int:
    """Write today's digest if there is news. Return the number of pages written, 1 or 0."""
    home = tick.home
    claims, supports, aliases, topics = fetch_all(home, [(query, None) for query in QUERIES])
    pages = {row["topic_id"]: (row["label"], row["path"]) for row in topics.to_pylist()}
    rows = (from_arrow(Claim, claims), from_arrow(Support, supports), tick.contradictions)
    outlines = outline_pages(set(pages), list(tick.beliefs.values()), *rows, tick.zone)
    new_ids = {row["old_id"]: row["id"] for row in aliases.to_pylist()}
    news = News(DIGEST_ITEMS.read(home), new_ids, day(tick.now, tick.zone))
    digest = _select(tick, news, outlines)
    if not (news.has_unreported and digest.has_news):
        return 0
    llm = tick.tiers.llm()
    writer = overview_writer(llm) if llm else None
    prose = writer({"digest": digest.outline}).get("digest") if writer else None
    body = render(
        "digest.md.j2",
        zone=tick.zone,
        digest=digest,
        pages=pages,
        asked={row.question_id: row.question for row in INVESTIGATIONS.read(home)},
        overview=overview_markdown(prose, tick.zone) if prose else "",
        conversations=len({claim.conversation_key for entry in digest.new for claim in entry.claims}),
    )
    page = with_front_matter({"generator": "lumen", "title": f"Digest of {day(tick.now, tick.zone)}"}, body)
    record_digest(home, home.today(tick.now), page)
    export_digests(home)
    # Written last, so that a crash repeats a digest and never loses one.
    DIGEST_ITEMS.write(home, news.items)
    return 1


def _select(tick: Tick, news: News, outlines: Mapping[str, Outline]) -> Digest:
    """Choose the few items that the digest shows."""
    now, zone, goal_list = tick.now, tick.zone, read_goals(tick.home, tick.now)
    questions = [question for question in read_questions(tick.home, now) if question.status == "open"]
    findings = only_verified(FINDINGS.read(tick.home))
    links = [thought for thought in reversed(tick.thoughts) if thought.kind == "resonance"]
    entries = {entry.belief.belief_id: entry for outline in outlines.values() for entry in outline.entries}
    new = {key for key in entries if news.is_new("learned", key)}
    pairs = {pair.earlier.belief.belief_id: pair for outline in outlines.values() for pair in outline.changes}
    # A belief that the queue questions is not reported as a fact.
    doubted = {key for question in questions if question.kind in ("tension", "doubt") for key in question.belief_ids}
    changes = [pair for key, pair in pairs.items() if news.is_new("changed", key) and pair.later.current]
    changes = [pair for pair in changes if pair.later.belief.belief_id not in doubted]
    # Where one belief replaced several, only the latest of them is shown.
    changes.sort(key=lambda pair: (pair.later.first, pair.earlier.first))
    changes = list({pair.later.belief.belief_id: pair for pair in changes}.values())[::-1]
    shown = {pair.later.belief.belief_id for pair in changes[:MAX_CHANGES]}
    firm = [entry for outline in outlines.values() for name in FIRM for entry in outline.sections.get(name, ())]
    learned = _varied([entry for entry in firm if entry.belief.belief_id in new - shown - doubted])

    fresh = [question for question in questions if news.is_new("question", question.question_id)]
    asked = [
        DigestQuestion(
            question, [entries[key] for key in question.belief_ids if key in entries], _goal_source(goal_list, question)
        )
        for question in questions
    ]
    cited = [each for each in asked if each.entries or each.goal]
    goals = _goals_with_news(news, goal_list, zone)
    resonances = [
        members[:MAX_RESONATING]
        for link in links
        if len(members := [entries[key] for key in link.belief_ids if key in entries]) > 1
        and news.is_new("resonance", link.thought_id)
    ]
    found = [finding for finding in findings if news.is_new("finding", finding.finding_id)]
    # Open questions accompany any news, but each causes a digest only once.
    any_news = learned or changes or goals or found or resonances
    top = cited[:MAX_QUESTIONS] if any_news else [each for each in cited if each.question in fresh][:MAX_QUESTIONS]
    return Digest(
        now=now,
        zone=zone,
        since=news.since,
        new=[entries[key] for key in sorted(new)],
        learned=learned,
        changes=changes[:MAX_CHANGES],
        more_changes=len(changes[MAX_CHANGES:]),
        questions=top,
        more_questions=len(questions) - len(top),
        goals=goals[:MAX_GOALS],
        more_goals=len(goals[MAX_GOALS:]),
        findings=found[:MAX_FINDINGS],
        resonances=resonances[:MAX_RESONANCES],
    )


def _varied(entries: Sequence[Entry]) -> list[Entry]:
    """Pick the learned beliefs to show, the best of each topic first, so that no topic fills the page."""
    taken: Counter[str] = Counter()
    turns: list[tuple[bool, int, int, Entry]] = []
    for entry in sorted(entries, key=lambda entry: entry.rank):
        turns.append((entry.section == "stated", taken[entry.topic_id], len(turns), entry))
        taken[entry.topic_id] += 1
    return [entry for *_, entry in sorted(turns, key=lambda turn: (turn[1] // 2, *turn[:3]))[:MAX_LEARNED]]


def _goals_with_news(news: News, goal_list: GoalList, zone: tzinfo) -> list[DigestGoal]:
    found = []
    for goal in (goal for goal in goal_list.goals if not goal.parent_id):
        events = goal_list.events[goal.goal_id]
        new = [event for event in events if news.is_new("goal", event.event_id)]
        source = _stating_event(goal, events)
        # The user knows what they dropped, and it may never have been a goal.
        if source and new and events[-1].kind not in ("drop", "reject"):
            closing = last_event(new, "achieved", "abandoned") if goal.status != "active" else None
            latest = closing or next((event for event in reversed(new) if event.quote), None)
            latest = latest if latest and latest.happened_at > source.happened_at else None
            found.append(
                DigestGoal(goal, status_notes(goal, zone), source, latest, event_label(latest) if latest else "")
            )
    return found


def _goal_source(goal_list: GoalList, question: Question) -> GoalEvent | None:
    goal = next((goal for goal in goal_list.goals if goal.goal_id == question.goal_id), None)
    return _stating_event(goal, goal_list.events[goal.goal_id]) if goal else None


def _stating_event(goal: Goal, events: Sequence[GoalEvent]) -> GoalEvent | None:
    sayings = [event for event in events if event.kind in ("said", "mused", "add")]
    return next((event for event in sayings if event.quote == goal.quote), None)
