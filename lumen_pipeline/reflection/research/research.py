"""From a question to verified findings. `lumen ask`, `lumen investigate` and the tick all come this way."""

from collections.abc import Sequence
from dataclasses import dataclass

from lumen_pipeline.core.rows.findings import Finding, WebOutcome
from lumen_pipeline.core.rows.reflection import Tier
from lumen_pipeline.errors import LumenError
from lumen_pipeline.models.classifier import PairClassifier
from lumen_pipeline.reflection.research.extracting import TASK, Draft, drafts_in, item_for, select_sentences
from lumen_pipeline.reflection.research.passages import Passage, best_passages
from lumen_pipeline.reflection.research.verifying import verified
from lumen_pipeline.reflection.research.web.search import Web
from lumen_pipeline.reflection.tiers import Tiers


@dataclass(frozen=True, slots=True)
class Research:
    outcome: WebOutcome
    """`found` only if a finding was verified."""
    query: str = ""
    findings: tuple[Finding, ...] = ()
    """The refused ones too."""
    problems: tuple[str, ...] = ()
    tier: Tier = "arithmetic"
    cost: float = 0.0


@dataclass(frozen=True, slots=True)
class Reading:
    drafts: Sequence[Draft] | None = None
    """None if no LLM answered. Empty if one did, and the passages hold no answer."""
    problems: tuple[str, ...] = ()
    tier: Tier = "arithmetic"
    cost: float = 0.0


def research(
    question_id: str, question: str, web: Web, reader: PairClassifier, tiers: Tiers, wanted: Tier = "frontier"
) -> Research:
    searched = web.search(question)
    query, problems = searched.query, tuple(searched.problems)
    if searched.status != "found":
        return Research(searched.status, query, (), problems)
    passages = best_passages(query, searched.sources)
    reading = _read(query, passages, tiers, wanted)
    findings = verified(question_id, reading.drafts or (), reader, web.privacy.names_someone)
    if reading.drafts is None or (findings and not standing(findings)):
        # The page's own words stand in for an LLM that is missing, has failed, or got them all wrong.
        selected = verified(question_id, select_sentences(query, passages), reader, web.privacy.names_someone)
        findings += selected
    outcome: WebOutcome = "found" if standing(findings) else "nothing"
    return Research(outcome, query, tuple(findings), problems + reading.problems, reading.tier, reading.cost)


def standing(findings: Sequence[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.verdict == "verified"]


def _read(query: str, passages: Sequence[Passage], tiers: Tiers, wanted: Tier) -> Reading:
    if not passages or not tiers.llm(wanted):
        return Reading()
    try:
        consulted = tiers.consult(TASK, item_for(query, passages), wanted)
    except LumenError as error:  # the search is spent by now, and its results can be read without an LLM
        return Reading(problems=(str(error),))
    if consulted.answer is None or not (llm := tiers.llm(consulted.tier)):
        return Reading(problems=("the LLM gave no answer, so sentences were selected",), cost=consulted.cost)
    drafts = drafts_in(consulted.answer, passages, llm.terms(TASK.route).name)
    return Reading(drafts, (), consulted.tier, consulted.cost)
