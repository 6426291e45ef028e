"""How each result of an analysis reads."""

from collections.abc import Iterator
from functools import singledispatch

from lumen_pipeline.beliefs.analysis.audit import BeliefConflict, Flagged, Health, Problem, Summary
from lumen_pipeline.beliefs.analysis.explanation import Route
from lumen_pipeline.beliefs.analysis.items import Item
from lumen_pipeline.beliefs.analysis.search import Entity, Match, Mentions
from lumen_pipeline.beliefs.analysis.sensitivity import Counterfactual, Fragility, Impact
from lumen_pipeline.beliefs.analysis.temporal import HistoryEvent
from lumen_pipeline.beliefs.editing import ItemChange, Outcome
from lumen_pipeline.beliefs.model import RETIRED, Bridge, NamedQuery
from lumen_pipeline.cli.shell.lines import day, line, marked, section, short
from lumen_pipeline.core.text import counted

Lines = Iterator[str]

SHIFTS_SHOWN = 20


@singledispatch
def report(result: object) -> Lines:
    raise TypeError(f"no report for {type(result).__name__}")


@report.register
def _item(result: Item) -> Lines:
    yield line(result)


@report.register
def _match(result: Match) -> Lines:
    yield f"{result.score:.2f}  {marked(result.item)}"


@report.register
def _mentions(result: Mentions) -> Lines:
    yield f"{result.count:>5,}  {result.name}"


@report.register
def _entity(result: Entity) -> Lines:
    if not result.beliefs and not result.records:
        yield f"Nothing mentions {result.name}."
    yield from section(f"Believed about {result.name}", (line(b) for b in result.beliefs if b.state not in RETIRED))
    yield from section("No longer held", (line(each) for each in result.beliefs if each.state in RETIRED))
    yield from section("Records", map(line, result.records))
    if result.related:
        yield "Mentioned with: " + ", ".join(f"{each.name} ({each.count})" for each in result.related[:15])


@report.register
def _health(result: Health) -> Lines:
    parts = ", ".join(f"{name} {value:.0f}" for name, value in result.components.items())
    yield f"Health {result.score:.1f}, grade {result.grade}: {parts}"


@report.register
def _fragility(result: Fragility) -> Lines:
    yield line(result.belief)
    yield f"  {result.without:.0%} without {short(result.weakest)}; min-cut {result.min_cut}"


@report.register
def _impact(result: Impact) -> Lines:
    if not result.effects:
        yield f"No belief rests on {short(result.target)}."
    effects = (f"to {each.estimate:>4.0%}, hop {each.hops}  {line(each.belief)}" for each in result.effects)
    yield from section(f"If {short(result.target)} is wrong", effects)
    yield from section("Comes back", map(line, result.returning))
    yield from section("Pages", result.pages)


@report.register
def _counterfactual(result: Counterfactual) -> Lines:
    yield line(result.belief)
    yield f"Without {marked(result.source)}"
    yield f"  it would stand at {result.estimate:.0%}" + ("" if result.survives else ", with no source left")
    yield "  chained interval: {:.0%} to {:.0%}; without it, {:.0%} to {:.0%}".format(
        *result.interval, *result.interval_without
    )


@report.register
def _clash(result: BeliefConflict) -> Lines:
    yield from section(f"{result.kind}, strength {result.strength:.2f}", map(line, (result.one, result.other)))


@report.register
def _problem(result: Problem) -> Lines:
    yield f"{result.severity}: {short(result.id)}: {result.message}"


@report.register
def _flagged(result: Flagged) -> Lines:
    yield f"{' '.join(result.flags):<8} {line(result.belief)}"


@report.register
def _summary(result: Summary) -> Lines:
    yield "Beliefs: " + (", ".join(f"{count:,} {state}" for state, count in result.states.items()) or "none")
    yield f"Records: {result.records:,}, {result.retracted_records:,} of them retracted"
    yield f"Confidence: mean {result.mean_confidence:.0%}, deviation {result.deviation:.0%}"
    frames = (
        f"{f.frame}: {f.beliefs:,}, mean {f.mean_confidence:.0%}, {f.suspect_share:.0%} suspect" for f in result.frames
    )
    yield from section("Frames", frames)
    yield from section("Highest", map(line, result.highest))
    yield from section("Lowest", map(line, result.lowest))


@report.register
def _happening(result: HistoryEvent) -> Lines:
    what = short(result.source or result.record or "") or f"from {result.before:.0%} to {result.after:.0%}"
    yield f"{day(result.at)}  {result.action} {what}" + (f" ({result.reason})" if result.reason else "")


@report.register
def _query(result: NamedQuery) -> Lines:
    since, where = (
        f" since {day(result.since)}" if result.since else "",
        f" where {result.where}" if result.where else "",
    )
    yield f"{result.name}: {short(result.target)} {result.select}{since}{where}"


@report.register
def _bridge(result: Bridge) -> Lines:
    yield f"{result.name}: {result.source} → {result.target}, {'verified' if result.verified else 'not verified'}"
    facts = {"loss": result.loss, "method": result.method, "assumes": result.assumes}
    yield from (f"  {name}: {text}" for name, text in facts.items() if text)


@report.register
def _route(result: Route) -> Lines:
    for bridge in result.bridges:
        yield from report(bridge)
    yield f"Lost on the way: {result.loss or 'nothing'}"


@report.register
def _outcome(result: Outcome) -> Lines:
    if result.verb == "undo":
        yield f"Undid decision {short(result.decision_id)}."
    if result.verb == "load":
        beliefs = sum(bool(each.after and each.after.kind == "belief" and not each.before) for each in result.shifts)
        records = sum(not each.before for each in result.shifts) - beliefs
        yield f"Loaded {counted(records, 'record')} and {counted(beliefs, 'belief')}."
    shifts = [each for each in result.shifts if each.before or result.verb != "load"]
    # The records of a conversation must not crowd out the beliefs.
    for listed, noun, most in (
        ([each for each in shifts if not _is_belief(each)], "record", 3),
        ([each for each in shifts if _is_belief(each)], "belief", SHIFTS_SHOWN),
    ):
        yield from map(_shift, listed[:most])
        if len(listed) > most:
            yield f"and {counted(len(listed) - most, f'more {noun}')}"
    if not shifts and result.verb != "load":
        yield "No belief stands differently."
    if any(each.after and each.after.doubt == "retracted" for each in shifts) and result.verb in ("retract", "confirm"):
        yield "`contract` on the retracted source keeps what has other support, and removes the rest."
    if result.pages:
        yield f"Pages changed: {', '.join(result.pages)}"


def _is_belief(shift: ItemChange) -> bool:
    return any(each and each.kind == "belief" for each in (shift.before, shift.after))


def _shift(shift: ItemChange) -> str:
    before, after = shift.before, shift.after
    if not before or not after:
        return f"{'Added' if after else 'Removed'}: {''.join(line(each) for each in (before, after) if each)}"
    if before.state != after.state:
        return f"{'Back' if after.state in ('active', 'standing') else 'Now'}: {line(after)}"
    return f"Now: {line(after)}" + (f"  (was {before.confidence:.0%})" if before.confidence != after.confidence else "")
