"""Ask each thing once, and do not ask about one thing all day."""

from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from lumen_pipeline.core.rows.questions import Question
from lumen_pipeline.language.periods import without_deadlines
from lumen_pipeline.reflection.grammar import stems
from lumen_pipeline.reflection.questions.decisions import REVIEW, reviews_goal
from lumen_pipeline.reflection.questions.material import Material

ALIKE = 0.75
SAME_KIND, SAME_TOPIC = 0.95, 0.85
# Variety is sought among the questions that someone will read.
VARIED = 200


def without_goals_asked_twice(questions: Sequence[Question], material: Material) -> list[Question]:
    """The same words can state a plan and a goal. The plan's question stands for both, and its answer decides both."""
    found = {question.question_id: question for question in questions}
    beliefs = ((each, material.beliefs[each.belief_ids[0]]) for each in questions if each.kind in ("plan", "fading"))
    plans = [(each, held) for each, held in beliefs if each.status == "open" and held.now.frame == "plan"]
    for review in (each for each in questions if each.kind == "goal" and each.status == "open" and reviews_goal(each)):
        aim = stems(without_deadlines(review.text.removeprefix(REVIEW).partition("”")[0]))
        for plan, held in plans:
            same = 2 * len(aim & held.terms) > len(aim) and not set(plan.message_keys).isdisjoint(review.message_keys)
            if same and not found[plan.question_id].goal_id:
                priority = max(plan.priority, review.priority)
                found[plan.question_id] = replace(plan, goal_id=review.goal_id, priority=priority)
                found[review.question_id] = _merged(review, plan)
                break
    return list(found.values())


def _merged(question: Question, leader: Question) -> Question:
    return replace(question, status="merged", closed_by="duplicate", closing_id=leader.question_id)


def without_repeats(questions: Sequence[Question], material: Material) -> list[Question]:
    """An open question is merged into a better one that asks the same, and into one that the user has dismissed."""
    leaders: dict[str, list[tuple[Question, frozenset[str]]]] = defaultdict(list)
    in_tension = {
        key: question
        for question in sorted(questions, key=lambda each: each.priority)
        if question.kind == "tension" and question.status == "open"
        for key in question.belief_ids
    }
    done = []
    for question in sorted(questions, key=lambda each: (each.status == "open", -each.priority, each.question_id)):
        if question.status in ("open", "dismissed") and question.kind != "tension":
            about_belief = question.kind in ("fading", "plan", "doubt")
            held = material.beliefs[question.belief_ids[0]] if about_belief else None
            terms = held.terms if held else stems(question.text)
            area = held.now.subject if held else ""
            rivals = (pair for term in sorted(terms) for pair in leaders[f"{area} {term}"])
            leader = in_tension.get(held.id) if held else None
            leader = leader if leader and leader.priority >= question.priority else None
            leader = leader or next((one for one, theirs in rivals if _alike(question, terms, one, theirs)), None)
            if leader and question.status == "open" and question.kind != "own":
                question = _merged(question, leader)
            else:
                for term in terms:
                    leaders[f"{area} {term}"].append((question, terms))
        done.append(question)
    return done


def _alike(one: Question, terms: frozenset[str], other: Question, theirs: frozenset[str]) -> bool:
    if one.kind == other.kind == "plan" and abs((one.raised_at - other.raised_at).days) > 31:
        return False
    shared = len(terms & theirs)
    within = one.kind in ("fading", "plan") and shared >= 2 and shared == min(len(terms), len(theirs))
    return within or shared >= ALIKE * len(terms | theirs)


def in_order(questions: Sequence[Question]) -> list[Question]:
    """Each place goes to the highest priority, lowered for each question above it of the same kind or topic."""
    groups: dict[tuple[str, str | None], deque[Question]] = defaultdict(deque)
    for question in sorted(questions, key=lambda each: (-each.priority, each.question_id)):
        if question.status == "open":
            groups[question.kind, question.topic_id].append(question)
    kinds: Counter[str] = Counter()
    topics: Counter[str | None] = Counter()

    def standing(group: deque[Question]) -> float:
        best = group[0]
        repeats = SAME_KIND ** min(kinds[best.kind], 5) * SAME_TOPIC ** (topics[best.topic_id] if best.topic_id else 0)
        return best.priority * (1 if best.kind == "own" else repeats)

    ranked: list[Question] = []
    while len(ranked) < VARIED and (waiting := [group for group in groups.values() if group]):
        ranked.append(max(waiting, key=standing).popleft())
        kinds[ranked[-1].kind] += 1
        topics[ranked[-1].topic_id] += 1
    ranked += sorted((each for group in groups.values() for each in group), key=lambda each: -each.priority)
    others = [question for question in questions if question.status != "open"]
    others.sort(key=lambda each: (each.closed_at or datetime.min, each.question_id), reverse=True)
    return [*(replace(question, rank=rank) for rank, question in enumerate(ranked, start=1)), *others]
