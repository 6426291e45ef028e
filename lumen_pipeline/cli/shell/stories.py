"""How the long reports about one belief read."""

from lumen_pipeline.beliefs.analysis.explanation import Biography, Crossing, Explanation, Provenance
from lumen_pipeline.beliefs.analysis.sensitivity import CompositionReport, Sensitivity
from lumen_pipeline.cli.shell.lines import LONGEST_RECORD, MARKS, day, line, marked, section, short, standing
from lumen_pipeline.cli.shell.reports import Lines, report
from lumen_pipeline.core.text import one_line

MOST = 25  # lines in a section; `--json` has them all


@report.register
def _explanation(result: Explanation) -> Lines:
    belief = result.belief
    yield f"{short(belief.id)}  {belief.content}"
    yield f"Confidence is {result.strength}, at {belief.confidence:.0%}. State: {standing(belief) or 'active'}."
    verb = "asserted" if belief.origin == "declared" else "last confirmed"
    fading = "It does not fade" if result.decay == "none" else f"It fades ({result.decay})"
    yield f"It was {verb} on {day(result.asserted_at)} at {result.declared:.0%}. {fading} in the frame {belief.frame}."
    if result.opaque:
        yield "The frame is opaque: the figure cannot be broken down into evidence."
    yield from (f"  {name}: {value}" for name, value in result.frame_notes.items())
    if result.composed and belief.origin == "declared":
        yield from _composed(result.composed)
    if result.superseded_by:
        yield f"Superseded by {line(result.superseded_by)}"
    yield from section("Rests on", _sources(result), MOST) if result.sources else ["It cites no source."]
    yield from _crossings(result.crossings, result.loss)
    yield from section("Related", (f"{kind} {line(other)}" for kind, other in result.links), MOST)
    yield from section("Supports", map(line, result.dependants), MOST)
    yield from section("Decisions", (f"{day(each.at)}  {each.kind} {short(each.note)}" for each in result.events), MOST)
    if result.entities:
        yield f"Mentions: {', '.join(result.entities)}"


@report.register
def _provenance(result: Provenance) -> Lines:
    yield marked(result.belief)
    for each in result.ancestors:
        paths = dict.fromkeys(f"{value:.0%}" for value in (each.weakest_path, each.strongest_path))
        floor = "" if each.item.kind == "belief" else f"  (path minimum {' to '.join(paths)})"
        yield f"  {each.depth} {marked(each.item)}{floor}"
    yield f"Weakest link: {short(result.weakest_link)}" if result.weakest_link else "No link can be doubted."
    yield from _crossings(result.crossings, result.loss)


@report.register
def _sensitivity(result: Sensitivity) -> Lines:
    yield line(result.belief)
    if result.composed:
        yield from _composed(result.composed)
    omissions = (
        f"{each.without:>4.0%} ({each.change:+.0%})  {short(each.name)}  {one_line(each.content, LONGEST_RECORD)}"
        for each in result.omissions
    )
    yield from section("The posterior without each", omissions, MOST)
    if result.belief.origin == "declared":
        yield from section("Ancestors, least sure first", map(marked, result.ancestors), MOST)


@report.register
def _biography(result: Biography) -> Lines:
    yield line(result.belief)
    yield from section("Confidence", (f"{day(p.at)}  {p.confidence:>4.0%}  {p.cause}" for p in result.arc))
    yield from section("Changes of mind", (f"{next(report(m.event))}: {m.size}" for m in result.mind_changes), MOST)
    if result.decay:
        yield f"From {day(result.decay[0].at)} to now: " + " ".join(f"{p.confidence:.0%}" for p in result.decay)
    yield from section("Sources", (next(report(each)) for each in result.source_changes), MOST)
    yield from section("Retractions", (next(report(each)) for each in result.retractions), MOST)
    if result.supportable_from:
        yield f"All its sources were there by {day(result.supportable_from)}."
    yield from report(result.health)
    yield from section("Provenance", (f"{a.depth} {marked(a.item)}" for a in result.provenance.ancestors), MOST)
    yield from _crossings(result.provenance.crossings, result.provenance.loss)


def _sources(result: Explanation) -> Lines:
    for source in result.sources:
        if quotes := result.quotes.get(source.id):
            note = f"  ({standing(source)})" if standing(source) else ""
            yield f"{MARKS['record']} {short(source.id)}  {day(source.at)}  “{'” “'.join(quotes)}”{note}"
        else:
            yield marked(source)


def _composed(result: CompositionReport) -> Lines:
    low, high, value = result.posterior.low, result.posterior.high, result.posterior.value
    ends = "belief and plausibility" if result.method == "dempster-shafer" else "between"
    yield f"The evidence gives {value:.0%}" + (f" ({ends} {low:.0%} and {high:.0%})." if low != high else ".")
    if any(weight < 1 for weight in result.weights.values()):
        weights = ", ".join(f"{short(name)} {weight:.2f}" for name, weight in list(result.weights.items())[:MOST])
        yield f"Taken as independent it would give {result.naive:.0%}. Weights: {weights}."
    if result.flag:
        yield f"At {result.declared:.0%} it is {result.flag} by {result.discrepancy:.0%}."


def _crossings(crossings: list[Crossing], loss: str) -> Lines:
    yield from section("Frame crossings", map(_crossing, crossings), MOST)
    if loss:
        yield f"Lost on the way: {loss}"


def _crossing(each: Crossing) -> str:
    ceiling = "" if each.snapshot is None else f", taken at {each.snapshot:.0%}"
    bridge = f"over {', '.join(each.bridges)}" if each.bridges else "with no bridge"
    return f"{short(each.source)} ({each.from_frame}) → {short(each.belief)} ({each.to_frame}){ceiling}, {bridge}"
