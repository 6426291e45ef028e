"""Print the result of a verb, as text or as JSON. `report` has a function for each type of result."""

import json
from collections.abc import Iterator
from dataclasses import fields, is_dataclass, replace
from datetime import UTC, datetime, tzinfo
from functools import singledispatch
from typing import TYPE_CHECKING, Any

from lumen_pipeline.beliefs.analysis.audit import BeliefConflict, Flagged, Health, Problem, Summary
from lumen_pipeline.beliefs.analysis.explanation import Biography, Crossing, Explanation, Provenance, Route
from lumen_pipeline.beliefs.analysis.items import Item
from lumen_pipeline.beliefs.analysis.search import Entity, Match, Mentions
from lumen_pipeline.beliefs.analysis.sensitivity import (
    CompositionReport,
    Counterfactual,
    Fragility,
    Impact,
    Sensitivity,
)
from lumen_pipeline.beliefs.analysis.temporal import HistoryEvent
from lumen_pipeline.beliefs.editing import ItemChange, Outcome
from lumen_pipeline.beliefs.model import DOUBT_REASONS, RETIRED, Bridge, NamedQuery
from lumen_pipeline.cli.output import LONGEST_RECORD, print_json, section, short_id
from lumen_pipeline.cli.shell.dispatch import Exported
from lumen_pipeline.core.progress import warn
from lumen_pipeline.core.text import counted, one_line, printable
from lumen_pipeline.core.times import local_time

if TYPE_CHECKING:
    from lumen_pipeline.reflection.questions.service import AnswerResult


Lines = Iterator[str]

CHANGES_SHOWN = 20
LINES_SHOWN = 25  # lines in a section; `--json` has them all
MARKS = {"belief": "●", "record": "○", "foundational": "⚑", "missing": "?"}
EMPTY = {"validate": "No problems.", "conflict": "No conflicts.", "calibrate": "Nothing needs a look."}


def show(verb: str, result: Any, as_json: bool, indent: int | None = 2, zone: tzinfo = UTC) -> None:
    """Print a result. Text shows dates in `zone`, and JSON keeps UTC."""
    for warning in result.warnings if isinstance(result, Outcome) else ():
        warn(warning)
    if isinstance(result, Exported) and result.text is not None and not as_json:
        print(result.text, end="")
    elif as_json:
        is_json_export = isinstance(result, Exported) and result.text and result.format == "json"
        print_json(json.loads(result.text) if is_json_export else result, indent)
    elif isinstance(result, Exported):
        print(printable(f"Wrote {result.path}"))
    else:
        rows = _in_zone(result if isinstance(result, list) else [result], zone)
        dated = verb == "timeline"
        lines = [each for row in rows for each in ([f"{_day(row.at)}  {_marked_line(row)}"] if dated else report(row))]
        print("\n".join(map(printable, lines)) or EMPTY.get(verb, "Nothing."))


@singledispatch
def report(result: object) -> Lines:
    """Yield the lines of text for one result."""
    raise TypeError(f"no report for {type(result).__name__}")


@report.register
def _item(result: Item) -> Lines:
    yield _line(result)


@report.register
def _match(result: Match) -> Lines:
    yield f"{result.score:.2f}  {_marked_line(result.item)}"


@report.register
def _mentions(result: Mentions) -> Lines:
    yield f"{result.count:>5,}  {result.name}"


@report.register
def _entity(result: Entity) -> Lines:
    if not result.beliefs and not result.records:
        yield f"Nothing mentions {result.name}."
    yield from section(f"Believed about {result.name}", (_line(b) for b in result.beliefs if b.state not in RETIRED))
    yield from section("No longer held", (_line(each) for each in result.beliefs if each.state in RETIRED))
    yield from section("Records", map(_line, result.records))
    if result.related:
        yield "Mentioned with: " + ", ".join(f"{each.name} ({each.count})" for each in result.related[:15])


@report.register
def _health(result: Health) -> Lines:
    parts = ", ".join(f"{name} {value:.0f}" for name, value in result.components.items())
    yield f"Health {result.score:.1f}, grade {result.grade}: {parts}"


@report.register
def _fragility(result: Fragility) -> Lines:
    yield _line(result.belief)
    yield f"  {result.without:.0%} without {short_id(result.weakest)}; min-cut {result.min_cut}"


@report.register
def _impact(result: Impact) -> Lines:
    if not result.effects:
        yield f"No belief rests on {short_id(result.target)}."
    effects = (f"to {each.estimate:>4.0%}, hop {each.hops}  {_line(each.belief)}" for each in result.effects)
    yield from section(f"If {short_id(result.target)} is wrong", effects)
    yield from section("Comes back", map(_line, result.returning))
    yield from section("Pages", result.pages)


@report.register
def _counterfactual(result: Counterfactual) -> Lines:
    yield _line(result.belief)
    yield f"Without {_marked_line(result.source)}"
    yield f"  it would stand at {result.estimate:.0%}" + ("" if result.survives else ", with no source left")
    yield "  chained interval: {:.0%} to {:.0%}; without it, {:.0%} to {:.0%}".format(
        *result.interval, *result.interval_without
    )


@report.register
def _clash(result: BeliefConflict) -> Lines:
    yield from section(f"{result.kind}, strength {result.strength:.2f}", map(_line, (result.one, result.other)))


@report.register
def _problem(result: Problem) -> Lines:
    yield f"{result.severity}: {short_id(result.id)}: {result.message}"


@report.register
def _flagged(result: Flagged) -> Lines:
    yield f"{' '.join(result.flags):<8} {_line(result.belief)}"


@report.register
def _summary(result: Summary) -> Lines:
    yield "Beliefs: " + (", ".join(f"{count:,} {state}" for state, count in result.states.items()) or "none")
    yield f"Records: {result.records:,}, {result.retracted_records:,} of them retracted"
    yield f"Confidence: mean {result.mean_confidence:.0%}, deviation {result.deviation:.0%}"
    frames = (
        f"{f.frame}: {f.beliefs:,}, mean {f.mean_confidence:.0%}, {f.suspect_share:.0%} suspect" for f in result.frames
    )
    yield from section("Frames", frames)
    yield from section("Highest", map(_line, result.highest))
    yield from section("Lowest", map(_line, result.lowest))


@report.register
def _happening(result: HistoryEvent) -> Lines:
    what = short_id(result.source or result.record or "") or f"from {result.before:.0%} to {result.after:.0%}"
    yield f"{_day(result.at)}  {result.action} {what}" + (f" ({result.reason})" if result.reason else "")


@report.register
def _query(result: NamedQuery) -> Lines:
    since, where = (
        f" since {_day(result.since)}" if result.since else "",
        f" where {result.where}" if result.where else "",
    )
    yield f"{result.name}: {short_id(result.target)} {result.select}{since}{where}"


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
        yield f"Undid decision {short_id(result.decision_id)}."
    if result.verb == "load":
        beliefs = sum(bool(each.after and each.after.kind == "belief" and not each.before) for each in result.shifts)
        records = sum(not each.before for each in result.shifts) - beliefs
        yield f"Loaded {counted(records, 'record')} and {counted(beliefs, 'belief')}."
    shifts = [each for each in result.shifts if each.before or result.verb != "load"]
    # The records of a conversation must not crowd out the beliefs.
    for listed, noun, most in (
        ([each for each in shifts if not _is_belief(each)], "record", 3),
        ([each for each in shifts if _is_belief(each)], "belief", CHANGES_SHOWN),
    ):
        yield from map(_change_line, listed[:most])
        if len(listed) > most:
            yield f"and {counted(len(listed) - most, f'more {noun}')}"
    if not shifts and result.verb != "load":
        yield "No belief stands differently."
    if any(each.after and each.after.doubt == "retracted" for each in shifts) and result.verb in ("retract", "confirm"):
        yield "`contract` on the retracted source keeps what has other support, and removes the rest."
    if result.pages:
        yield f"Pages changed: {', '.join(result.pages)}"


@report.register
def _explanation(result: Explanation) -> Lines:
    belief = result.belief
    yield f"{short_id(belief.id)}  {belief.content}"
    yield f"Confidence is {result.strength}, at {belief.confidence:.0%}. State: {_state_note(belief) or 'active'}."
    verb = "asserted" if belief.origin == "declared" else "last confirmed"
    fading = "It does not fade" if result.decay == "none" else f"It fades ({result.decay})"
    yield f"It was {verb} on {_day(result.asserted_at)} at {result.declared:.0%}. {fading} in the frame {belief.frame}."
    if result.opaque:
        yield "The frame is opaque: the figure cannot be broken down into evidence."
    yield from (f"  {name}: {value}" for name, value in result.frame_notes.items())
    if result.composed and belief.origin == "declared":
        yield from _composed(result.composed)
    if result.superseded_by:
        yield f"Superseded by {_line(result.superseded_by)}"
    yield from section("Rests on", _sources(result), LINES_SHOWN) if result.sources else ["It cites no source."]
    yield from _crossings(result.crossings, result.loss)
    yield from section("Related", (f"{kind} {_line(other)}" for kind, other in result.links), LINES_SHOWN)
    yield from section("Supports", map(_line, result.dependants), LINES_SHOWN)
    yield from section(
        "Decisions", (f"{_day(each.at)}  {each.kind} {short_id(each.note)}" for each in result.events), LINES_SHOWN
    )
    if result.entities:
        yield f"Mentions: {', '.join(result.entities)}"


@report.register
def _provenance(result: Provenance) -> Lines:
    yield _marked_line(result.belief)
    for each in result.ancestors:
        paths = dict.fromkeys(f"{value:.0%}" for value in (each.weakest_path, each.strongest_path))
        floor = "" if each.item.kind == "belief" else f"  (path minimum {' to '.join(paths)})"
        yield f"  {each.depth} {_marked_line(each.item)}{floor}"
    yield f"Weakest link: {short_id(result.weakest_link)}" if result.weakest_link else "No link can be doubted."
    yield from _crossings(result.crossings, result.loss)


@report.register
def _sensitivity(result: Sensitivity) -> Lines:
    yield _line(result.belief)
    if result.composed:
        yield from _composed(result.composed)
    omissions = (
        f"{each.without:>4.0%} ({each.change:+.0%})  {short_id(each.name)}  {one_line(each.content, LONGEST_RECORD)}"
        for each in result.omissions
    )
    yield from section("The posterior without each", omissions, LINES_SHOWN)
    if result.belief.origin == "declared":
        yield from section("Ancestors, least sure first", map(_marked_line, result.ancestors), LINES_SHOWN)


@report.register
def _biography(result: Biography) -> Lines:
    yield _line(result.belief)
    yield from section("Confidence", (f"{_day(p.at)}  {p.confidence:>4.0%}  {p.cause}" for p in result.arc))
    yield from section(
        "Changes of mind", (f"{next(report(m.event))}: {m.size}" for m in result.mind_changes), LINES_SHOWN
    )
    if result.decay:
        yield f"From {_day(result.decay[0].at)} to now: " + " ".join(f"{p.confidence:.0%}" for p in result.decay)
    yield from section("Sources", (next(report(each)) for each in result.source_changes), LINES_SHOWN)
    yield from section("Retractions", (next(report(each)) for each in result.retractions), LINES_SHOWN)
    if result.supportable_from:
        yield f"All its sources were there by {_day(result.supportable_from)}."
    yield from report(result.health)
    yield from section(
        "Provenance", (f"{a.depth} {_marked_line(a.item)}" for a in result.provenance.ancestors), LINES_SHOWN
    )
    yield from _crossings(result.provenance.crossings, result.provenance.loss)


def _sources(result: Explanation) -> Lines:
    for source in result.sources:
        if quotes := result.quotes.get(source.id):
            note = f"  ({_state_note(source)})" if _state_note(source) else ""
            yield f"{MARKS['record']} {short_id(source.id)}  {_day(source.at)}  “{'” “'.join(quotes)}”{note}"
        else:
            yield _marked_line(source)


def _composed(result: CompositionReport) -> Lines:
    low, high, value = result.posterior.low, result.posterior.high, result.posterior.value
    ends = "belief and plausibility" if result.method == "dempster-shafer" else "between"
    yield f"The evidence gives {value:.0%}" + (f" ({ends} {low:.0%} and {high:.0%})." if low != high else ".")
    if any(weight < 1 for weight in result.weights.values()):
        weights = ", ".join(
            f"{short_id(name)} {weight:.2f}" for name, weight in list(result.weights.items())[:LINES_SHOWN]
        )
        yield f"Taken as independent it would give {result.naive:.0%}. Weights: {weights}."
    if result.flag:
        yield f"At {result.declared:.0%} it is {result.flag} by {result.discrepancy:.0%}."


def _crossings(crossings: list[Crossing], loss: str) -> Lines:
    yield from section("Frame crossings", map(_crossing, crossings), LINES_SHOWN)
    if loss:
        yield f"Lost on the way: {loss}"


def _crossing(each: Crossing) -> str:
    ceiling = "" if each.snapshot is None else f", taken at {each.snapshot:.0%}"
    bridge = f"over {', '.join(each.bridges)}" if each.bridges else "with no bridge"
    return f"{short_id(each.source)} ({each.from_frame}) → {short_id(each.belief)} ({each.to_frame}){ceiling}, {bridge}"


def _day(moment: datetime | None) -> str:
    return moment.date().isoformat() if moment else "never"


def _state_note(item: Item) -> str:
    if item.state in ("active", "standing"):
        return ""
    return f"⚠ suspect: {DOUBT_REASONS[item.doubt]}" if item.doubt else item.state


def _line(item: Item) -> str:
    if item.kind == "belief":
        said = f"[{item.frame}] {item.confidence:.0%} — {one_line(item.content)}"
    else:
        said = f"[{'message' if item.origin == 'message' else item.frame}] {one_line(item.content, LONGEST_RECORD)}"
    if item.kind == "missing":
        return f"{short_id(item.id)}  (missing)"
    return f"{short_id(item.id)}  {said}" + (f"  ({note})" if (note := _state_note(item)) else "")


def _marked_line(item: Item) -> str:
    return f"{MARKS[item.kind]} {_line(item)}"


def _is_belief(shift: ItemChange) -> bool:
    return any(each and each.kind == "belief" for each in (shift.before, shift.after))


def _change_line(shift: ItemChange) -> str:
    before, after = shift.before, shift.after
    if not before or not after:
        return f"{'Added' if after else 'Removed'}: {''.join(_line(each) for each in (before, after) if each)}"
    if before.state != after.state:
        return f"{'Back' if after.state in ('active', 'standing') else 'Now'}: {_line(after)}"
    return f"Now: {_line(after)}" + (
        f"  (was {before.confidence:.0%})" if before.confidence != after.confidence else ""
    )


def _in_zone(value: Any, zone: tzinfo) -> Any:
    """Return a copy of a result with every time converted to the zone."""
    if isinstance(value, datetime):
        return local_time(value, zone)
    if isinstance(value, list | tuple):
        return type(value)(_in_zone(each, zone) for each in value)
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **{each.name: _in_zone(getattr(value, each.name), zone) for each in fields(value)})
    return value


def print_answer(answered: "AnswerResult") -> None:

    print(answered.summary)
    if answered.outcome:
        show("answer", answered.outcome, as_json=False)
