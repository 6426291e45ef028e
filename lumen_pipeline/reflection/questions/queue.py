"""Form the question queue: gather the candidates, apply the user's decisions, merge repeats and rank the rest."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from lumen_pipeline.core.names import ambiguous, best_matches, in_quotes
from lumen_pipeline.core.rows.beliefs import Alias, BeliefVersion, Contradiction, Support, UserRecord
from lumen_pipeline.core.rows.claims import Claim, Conflict
from lumen_pipeline.errors import LumenError
from lumen_pipeline.language.periods import without_deadlines
from lumen_pipeline.reflection.goals.status import GoalList, goal_tables, read_goals
from lumen_pipeline.reflection.grammar import stems
from lumen_pipeline.reflection.questions.beliefs import BeliefIndex, priority_of, question_id
from lumen_pipeline.reflection.questions.candidates import (
    fading_questions,
    goal_questions,
    plan_questions,
    skeptic_question,
    tension_questions,
)
from lumen_pipeline.reflection.questions.rows import (
    ADD,
    PROPOSALS,
    RAISED,
    REVIEW,
    ConsultedBelief,
    Proposal,
    Question,
    QuestionDecision,
    RaisedQuestion,
    question_decisions,
    reviews_goal,
    text_in,
)
from lumen_pipeline.reflection.state import CLOCK, THOUGHTS, QueueClock
from lumen_pipeline.reflection.tick import ReflectionTask, Tick
from lumen_pipeline.steps.publishing import Upcoming
from lumen_pipeline.store.connection import fetch, fetch_all
from lumen_pipeline.store.erasure import Erasure
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.journal import Entry, Journal
from lumen_pipeline.store.parquet import from_arrow
from lumen_pipeline.store.publish import PlainTable, publish_plain

# Stored ids are hashes of these words, so the pattern is part of the file format.
ID_WORD = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]|[^\W_\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]+[+#]*")

# In the order of `BeliefIndex`'s arguments.
QUERIES: dict[type, str] = {
    BeliefVersion: "FROM belief_history",
    Claim: "FROM claims WHERE belief_id IS NOT NULL",
    Support: "SELECT claim_id, belief_id FROM claims WHERE belief_id IS NOT NULL",
    Contradiction: "FROM contradictions",
    Conflict: "FROM claim_conflicts",
    UserRecord: "FROM records",
    Alias: "FROM aliases",
}

WHY_RAISED = {"goal": "A goal needs the answer.", "investigation": "It came up while looking into another question."}

MIN_OVERLAP = 0.75
SAME_KIND, SAME_TOPIC = 0.95, 0.85
# Only this many ranks are varied, since nobody reads further.
VARIED = 200


def raise_questions(home: Home, origin: str, raised: Iterable[RaisedQuestion]) -> None:
    """Replace all the questions that this origin raised before."""
    before = RAISED.read(home)
    after = sorted([*(row for row in before if row.origin != origin), *raised], key=lambda row: row.origin)
    if after != before:
        RAISED.write(home, after)


def form_questions(tick: Tick) -> int:
    """Form the queue at the tick's time, and return the number of questions."""
    _raise_goal_questions(tick.home, tick.now)
    CLOCK.write(tick.home, [QueueClock(_store_clock(tick.home), tick.now)])
    return len(read_questions(tick.home, tick.now))


def publish_goals(home: Home, now: datetime) -> GoalList:
    """Show a decision about goals in the store and in the queue at once, and return the goals."""
    with home.create().lock("publish"):
        goals = _raise_goal_questions(home, now)
        publish_plain(home, [*goal_tables(home, None), *_tables(home, None)])
    return goals


def publish_questions(home: Home) -> None:
    """Show a decision about a question in the store at once."""
    with home.create().lock("publish"):
        publish_plain(home, _tables(home, None))


def read_questions(home: Home, clock: datetime) -> list[Question]:
    """Return the questions of the published store: the open ones by rank, then the others."""
    return form_home_queue(home, read_belief_index(home), clock)


def read_belief_index(home: Home) -> BeliefIndex:
    tables = fetch_all(home, [(query, None) for query in QUERIES.values()])
    rows: list[Any] = [from_arrow(row_type, table) for row_type, table in zip(QUERIES, tables, strict=True)]
    return BeliefIndex(home.settings().user, home.zone(), *rows)


def form_home_queue(home: Home, index: BeliefIndex, clock: datetime) -> list[Question]:
    """Form the queue from these beliefs and the home's journal, raised questions and proposals."""
    raised = [*RAISED.read(home), *_raised_by_thoughts(home)]
    return form_queue(index, Journal(home).entries(), raised, PROPOSALS.read(home), clock)


def form_queue(
    index: BeliefIndex,
    entries: Sequence[Entry],
    raised: Iterable[RaisedQuestion],
    proposals: Iterable[Proposal],
    clock: datetime,
) -> list[Question]:
    """Return the open questions by rank, then the others, the last closed first.

    `entries` are the journal's entries that have not been undone.
    """
    decided = {decision.question_id: decision for decision in question_decisions(entries)}
    proposed = {proposal.question_id: proposal for proposal in proposals}
    found: dict[str, Question] = {}
    for question in (
        *_added_by_user(entries),
        *tension_questions(index, decided.keys()),
        *plan_questions(index, clock, decided.keys()),
        *fading_questions(index, clock, decided.keys()),
        *filter(None, (_from_raised(index, each) for each in raised)),
    ):
        found.setdefault(question.question_id, question)
    questions = []
    for question in found.values():
        names = (question.question_id, *question.former_ids)
        if proposal := next((proposed[name] for name in names if name in proposed), None):
            question = _with_proposal(question, proposal, index)
        if made := [decided[name] for name in names if name in decided]:
            question = _with_decision(question, max(made, key=lambda decision: decision.at), index)
        questions.append(question)
    return _ranked(_merge_repeats(_merge_goal_reviews(questions, index), index))


def id_of_text(text: str) -> str:
    """Return the id of a question that is known only by its words."""
    return question_id("text", ID_WORD.findall(text.casefold()))


def find_question(questions: Iterable[Question], name: str) -> Question:
    """Return the question whose id, or former id, starts with `name`, or else whose text has those words.

    Words that fit one open question mean that one, though closed ones may have them too.
    """
    known, start = {one.question_id: one for one in questions}, name.strip().lower()
    found = [
        one
        for one in known.values()
        if start and any(key.startswith(start) for key in (one.question_id, *one.former_ids))
    ]
    if not found:
        found = [known[key] for key in best_matches(name, {key: one.text for key, one in known.items()})]
        found = [one for one in found if one.status == "open"] or found
    if not found:
        raise LumenError(f"{name!r}: no question has that id or those words; `lumen questions --all` lists them")
    if len(found) > 1:
        raise ambiguous(name, "questions", [f"{one.question_id[:8]} {in_quotes(one.text)}" for one in found])
    return found[0]


def _tables(home: Home, upcoming: Upcoming | None) -> list[PlainTable]:
    if upcoming:
        given, as_of = upcoming
        rows = (given.history, given.claims, given.supports, given.contradictions, given.conflicts, given.records)
        index = BeliefIndex(given.user, home.zone(), *rows, given.aliases)
    elif home.database.is_file():
        index, as_of = read_belief_index(home), _store_clock(home)
    else:
        return [PlainTable("questions", Question, [])]
    clock = next((row.at for row in CLOCK.read(home) if row.store_as_of == as_of), as_of)
    return [
        PlainTable("questions", Question, form_home_queue(home, index, clock)),
        PlainTable("internal.consulted_beliefs", ConsultedBelief, list(map(ConsultedBelief, sorted(index.consulted)))),
    ]


def _store_clock(home: Home) -> datetime:
    as_of: datetime = fetch(home, "SELECT as_of FROM store_info")["as_of"][0].as_py()
    return as_of


def _forget(home: Home, erasure: Erasure) -> None:
    RAISED.discard(home, erasure.takes)
    PROPOSALS.discard(home, erasure.takes)


def _raise_goal_questions(home: Home, now: datetime) -> GoalList:
    goals = read_goals(home, now)
    raise_questions(home, "goal", goal_questions(goals, now, home.zone()))
    return goals


def _raised_by_thoughts(home: Home) -> Iterator[RaisedQuestion]:
    for thought in THOUGHTS.read(home):
        at, key, cited, keys = thought.thought_at, thought.thought_id, thought.belief_ids, thought.message_keys
        if thought.outcome in ("conflict", "doubted") and cited:
            named = cited[: 2 if thought.outcome == "conflict" else 1]
            yield RaisedQuestion("skeptic", at, named, why=thought.text, thought_id=key, message_keys=keys)
        elif thought.question:
            goal = thought.about_id if thought.about_kind == "goal" else None
            origin: Any = "goal" if goal else "investigation"
            yield RaisedQuestion(origin, at, cited, thought.question, thought.text, goal, 0.4, key, keys)


def _added_by_user(entries: Iterable[Entry]) -> Iterator[Question]:
    for entry in entries:
        if entry.kind == ADD:
            text = text_in(entry, "text")
            yield Question(
                question_id=id_of_text(text),
                kind="own",
                text=text,
                why="You added it.",
                priority=10,
                raised_at=entry.at,
            )


def _from_raised(index: BeliefIndex, raised: RaisedQuestion) -> Question | None:
    if raised.belief_ids and (raised.origin == "skeptic" or not raised.text):
        return skeptic_question(index, raised)
    about = [belief for key in raised.belief_ids if (belief := index.find(key))]
    if not raised.text.strip():
        return None
    keys = {*raised.message_keys, *(claim.message_key for belief in about for claim in belief.claims)}
    return Question(
        question_id=id_of_text(raised.utc_text or raised.text),
        kind="goal" if raised.origin == "goal" else "follow_up",
        text=" ".join(raised.text.split()),
        why=raised.why or WHY_RAISED.get(raised.origin, ""),
        priority=priority_of(raised.weight),
        raised_at=raised.raised_at,
        belief_ids=tuple(belief.id for belief in about),
        statements=tuple(belief.current.statement for belief in about),
        quotes=tuple(belief.quote for belief in about),
        message_keys=tuple(sorted(keys)),
        topic_id=about[-1].current.topic_id if about else None,
        thought_id=raised.thought_id,
        goal_id=raised.goal_id,
    )


def _with_proposal(question: Question, proposal: Proposal, index: BeliefIndex) -> Question:
    grounds = [belief for key in proposal.belief_ids if (belief := index.find(key)) and belief.stands]
    if len(grounds) < len(proposal.belief_ids):
        return question
    return replace(
        question,
        proposed_answer=proposal.answer,
        proposed_from=proposal.url or proposal.source,
        proposed_quote=proposal.quote or None,
    )


def _with_decision(question: Question, decision: QuestionDecision, index: BeliefIndex) -> Question:
    ruled = replace(question, closed_by="user", closed_at=decision.at, closing_id=decision.entry_id)
    if decision.stance is None:
        return replace(ruled, status="dismissed", answer=None)
    # A confirmation fades too, and the question then opens again.
    confirms = (question.kind, decision.stance) in (("fading", "yes"), ("plan", "later"))
    overtaken = question.closed_at is not None and question.closed_at > decision.at
    if confirms and (overtaken or (question.status == "open" and question.raised_at > decision.at)):
        return question
    return replace(ruled, status="answered", answer=index.words.get(decision.record_id or "") or decision.stance)


def _merge_goal_reviews(questions: Sequence[Question], index: BeliefIndex) -> list[Question]:
    """Merge a goal's review into the question about a plan that the same words stated. One answer decides both."""
    found = {question.question_id: question for question in questions}
    beliefs = ((each, index.beliefs[each.belief_ids[0]]) for each in questions if each.kind in ("plan", "fading"))
    plans = [(each, belief) for each, belief in beliefs if each.status == "open" and belief.current.frame == "plan"]
    for review in (each for each in questions if each.kind == "goal" and each.status == "open" and reviews_goal(each)):
        aim = stems(without_deadlines(review.text.removeprefix(REVIEW).partition("”")[0]))
        for plan, belief in plans:
            same = 2 * len(aim & belief.terms) > len(aim) and not set(plan.message_keys).isdisjoint(review.message_keys)
            if same and not found[plan.question_id].goal_id:
                priority = max(plan.priority, review.priority)
                found[plan.question_id] = replace(plan, goal_id=review.goal_id, priority=priority)
                found[review.question_id] = _merged(review, plan)
                break
    return list(found.values())


def _merged(question: Question, leader: Question) -> Question:
    return replace(question, status="merged", closed_by="duplicate", closing_id=leader.question_id)


def _merge_repeats(questions: Sequence[Question], index: BeliefIndex) -> list[Question]:
    """Merge each open question into a better one that asks the same, or into one that the user has dismissed."""
    leaders: dict[str, list[tuple[Question, frozenset[str]]]] = defaultdict(list)
    in_tension = {
        key: question
        for question in sorted(questions, key=lambda each: each.priority)
        if question.kind == "tension" and question.status == "open"
        for key in question.belief_ids
    }
    clashes: dict[tuple[str, str], Question] = {}
    done = []
    for question in sorted(questions, key=lambda each: (each.status == "open", -each.priority, each.question_id)):
        if question.kind == "tension" and question.status == "open":
            keys = _clashes_of(question, index)
            if first := next((clashes[key] for key in keys if key in clashes), None):
                question = _merged(question, first)
            else:
                clashes |= dict.fromkeys(keys, question)
        if question.status in ("open", "dismissed") and question.kind != "tension":
            about_belief = question.kind in ("fading", "plan", "doubt")
            belief = index.beliefs[question.belief_ids[0]] if about_belief else None
            terms = belief.terms if belief else stems(question.text)
            area = belief.current.subject if belief else ""
            rivals = (pair for term in sorted(terms) for pair in leaders[f"{area} {term}"])
            leader = in_tension.get(belief.id) if belief else None
            leader = leader if leader and leader.priority >= question.priority else None
            leader = leader or next((one for one, theirs in rivals if _alike(question, terms, one, theirs)), None)
            if leader and question.status == "open" and question.kind != "own":
                question = _merged(question, leader)
            else:
                for term in terms:
                    leaders[f"{area} {term}"].append((question, terms))
        done.append(question)
    return done


def _clashes_of(tension: Question, index: BeliefIndex) -> list[tuple[str, str]]:
    """Pair each side with the other's messages. Two beliefs from one message that clash with a third are one matter."""
    one, other = (index.beliefs[key] for key in tension.belief_ids)
    return [(a.id, claim.message_key) for a, b in ((one, other), (other, one)) for claim in b.claims]


def _alike(one: Question, terms: frozenset[str], other: Question, theirs: frozenset[str]) -> bool:
    if one.kind == other.kind == "plan" and abs((one.raised_at - other.raised_at).days) > 31:
        return False
    shared = len(terms & theirs)
    within = one.kind in ("fading", "plan") and shared >= 2 and shared == min(len(terms), len(theirs))
    return within or shared >= MIN_OVERLAP * len(terms | theirs)


def _ranked(questions: Sequence[Question]) -> list[Question]:
    """Rank the open questions by priority, lowered for each question above of the same kind or topic."""
    groups: dict[tuple[str, str | None], deque[Question]] = defaultdict(deque)
    for question in sorted(questions, key=lambda each: (-each.priority, each.question_id)):
        if question.status == "open":
            groups[question.kind, question.topic_id].append(question)
    kinds: Counter[str] = Counter()
    topics: Counter[str | None] = Counter()

    def adjusted_priority(group: deque[Question]) -> float:
        best = group[0]
        repeats = SAME_KIND ** min(kinds[best.kind], 5) * SAME_TOPIC ** (topics[best.topic_id] if best.topic_id else 0)
        return best.priority * (1 if best.kind == "own" else repeats)

    ranked: list[Question] = []
    while len(ranked) < VARIED and (waiting := [group for group in groups.values() if group]):
        ranked.append(max(waiting, key=adjusted_priority).popleft())
        kinds[ranked[-1].kind] += 1
        topics[ranked[-1].topic_id] += 1
    ranked += sorted((each for group in groups.values() for each in group), key=lambda each: -each.priority)
    others = [question for question in questions if question.status != "open"]
    others.sort(key=lambda each: (each.closed_at or datetime.min, each.question_id), reverse=True)
    return [*(replace(question, rank=rank) for rank, question in enumerate(ranked, start=1)), *others]


QUESTIONS_TASK = ReflectionTask(tables=_tables, forget=_forget)
