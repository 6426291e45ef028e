"""`lumen reflect`, `mind`, `digest` and `investigate`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from datetime import datetime, tzinfo
from itertools import zip_longest
from shutil import get_terminal_size
from textwrap import fill, shorten
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from lumen_pipeline.cli.options import (
    HomeOption,
    JsonOption,
    LlmChoice,
    WebOption,
    home_with_store,
    parse_date,
    parse_dollars,
)
from lumen_pipeline.cli.output import print_json
from lumen_pipeline.core.progress import working
from lumen_pipeline.core.text import counted, one_line
from lumen_pipeline.core.times import local_day, utc_now
from lumen_pipeline.errors import LumenError
from lumen_pipeline.store.home import Home

if TYPE_CHECKING:
    from lumen_pipeline.core.settings.llm import BackendName


app = typer.Typer()
mind_app = typer.Typer(name="mind")
app.add_typer(mind_app)

Data = Mapping[str, Any]

SMALLEST_PART_SHOWN = 0.005  # of an attention score

AsOf = Annotated[datetime | None, typer.Option(parser=parse_date, metavar="DATE", help="The clock. Default: now.")]
ProfileOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="The attention profile. Default: the setting reflection.profile.")
]
ProfileArgument = Annotated[str, typer.Argument(help="A preset, or a profile of your own.", show_default=False)]


@app.command()
def reflect(
    ticks: Annotated[int, typer.Option(min=1, metavar="N", help="The most ticks. It stops once it is idle.")] = 10,
    profile: ProfileOption = None,
    as_of: AsOf = None,
    llm: Annotated[
        LlmChoice | None, typer.Option(help="The only LLM back end to use. Default: as in the settings.")
    ] = None,
    max_cost: Annotated[
        float | None,
        typer.Option(parser=parse_dollars, metavar="DOLLARS", help="The most to spend, in place of the daily cap."),
    ] = None,
    root: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Think over the beliefs: doubt, link, ask, track goals and write a digest."""
    from lumen_pipeline.cli import reflecting
    from lumen_pipeline.reflection.attention.service import thought_json

    home = home_with_store(root)
    done = reflecting.reflect(home, ticks, profile, as_of, cast("BackendName | None", llm and llm.value), max_cost)
    thoughts = [thought_json(thought) for thought in done.thoughts]
    if as_json:
        print_json(asdict(done) | {"thoughts": thoughts})
    elif not done.ticks:
        print("Idle: nothing has changed since the last tick.")
    else:
        spent = f", {counted(done.llm_calls, 'LLM call')}, ${done.cost:.2f}" if done.llm_calls else ""
        more = "" if done.idle else " There is more to do: run it again."
        total = f"{counted(done.ticks, 'tick')}, {counted(len(thoughts), 'thought')}{spent}.{more}"
        print(*_describe_thoughts(thoughts), total, "`lumen review` has the open questions.", sep="\n")


@mind_app.callback(invoke_without_command=True)
def mind(
    context: typer.Context,
    profile: ProfileOption = None,
    as_of: AsOf = None,
    count: Annotated[int, typer.Option("-k", min=1, help="How many concerns and thoughts.")] = 5,
    root: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say what has the memory's attention, and why."""
    if context.invoked_subcommand:
        if root or profile or as_of or as_json:
            raise typer.BadParameter(f"options go after `{context.invoked_subcommand}`")
        return
    from lumen_pipeline.reflection.attention.service import attention_state

    home = home_with_store(root)
    with working("Scoring concerns"):
        state = attention_state(home, as_of or utc_now(), profile, count)
    print_json(state) if as_json else print(*_describe_state(state, home.zone()), sep="\n")


@mind_app.command()
def compare(
    first: ProfileArgument,
    second: ProfileArgument,
    turns: Annotated[int, typer.Option(min=1, max=200, metavar="N", help="How many turns of attention.")] = 12,
    as_of: AsOf = None,
    root: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show two attention profiles diverging on the same history. Nothing is saved."""
    from lumen_pipeline.reflection.attention.service import compare_profiles

    with working("Comparing profiles"):
        comparison = compare_profiles(home_with_store(root), as_of or utc_now(), first, second, turns)
    print_json(comparison) if as_json else print(*_describe_comparison(comparison), sep="\n")


@mind_app.command()
def start(
    profile: Annotated[str | None, typer.Option(metavar="NAME", help="The attention profile. It is saved.")] = None,
    root: HomeOption = None,
) -> None:
    """Let the schedule tick."""
    from lumen_pipeline.reflection.state import start_loop

    print(start_loop(Home.locate(root), profile))


@mind_app.command()
def stop(root: HomeOption = None) -> None:
    """Keep the schedule from ticking, until `lumen mind start`."""
    from lumen_pipeline.reflection.state import stop_loop

    print(stop_loop(Home.locate(root)))


@app.command()
def digest(
    date: Annotated[str | None, typer.Argument(help="A digest's day, as 2026-03-01. Default: the latest.")] = None,
    root: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Print the latest digest: what was learned, what changed and what is open."""
    from lumen_pipeline.store.tombstones import refuse_while_forgetting
    from lumen_pipeline.synthesis.history import day_of, latest_digests

    home = Home.locate(root)
    refuse_while_forgetting(home)
    pages = {day_of(page): page for page in latest_digests(home)}
    if not pages:
        raise LumenError(f"{home.root} has no digest yet: `lumen reflect` writes one when there is news")
    if (day := date or max(pages)) not in pages:
        raise LumenError(f"there is no digest of {day!r}; there are those of {', '.join(pages)}")
    markdown = pages[day].markdown.split("\n---\n", 1)[1].strip()
    path = home.resolve(home.settings().pages.folder) / pages[day].path
    if as_json:
        print_json({"date": day, "path": path, "markdown": markdown}, indent=None, ensure_ascii=False)
    else:
        print(markdown)


@app.command()
def investigate(
    question: Annotated[
        str | None,
        typer.Argument(help="A question, or the id of one. Default: the next ones in the queue.", show_default=False),
    ] = None,
    web: WebOption = None,
    llm: Annotated[
        LlmChoice | None, typer.Option(help="The LLM that reads the results. Default: reflection's.")
    ] = None,
    root: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Look into a question: in the memory first, then on the web if search is set up."""
    from lumen_pipeline.maintenance.lock import run_lock
    from lumen_pipeline.query.marking import marked
    from lumen_pipeline.reflection.research import service as investigation
    from lumen_pipeline.reflection.research.answers import check_web
    from lumen_pipeline.reflection.research.repository import InvestigationRepository
    from lumen_pipeline.reflection.research.rows import investigation_lines
    from lumen_pipeline.reflection.tasks import publish_reflections
    from lumen_pipeline.reflection.tick import open_tick

    if question is not None and not question.strip():
        raise typer.BadParameter("the question is empty")
    home = home_with_store(root)
    check_web(home, web)
    with run_lock(home):
        tick = open_tick(home, utc_now(), backend=llm.value if llm else None)
        if question:
            rows = [investigation.investigate(tick, question, web)]
        else:
            rows = investigation.investigate_queue(tick, may_search=web is not False)
        publish_reflections(home)
        repository = InvestigationRepository(home)
    results = [(row, repository.findings_on(row.question_id)) for row in rows]
    if as_json:
        print_json([{**asdict(row), "findings": findings} for row, findings in results])
    elif results:
        print(marked("\n\n".join("\n".join(investigation_lines(*result, home.zone())) for result in results)))
    else:
        print("No question is waiting to be looked into.")
    if any(row.web in ("failed", "limited") for row in rows):
        raise typer.Exit(1)


def _describe_thoughts(thoughts: Sequence[Data]) -> Iterator[str]:
    for thought in thoughts:
        model = "" if thought["tier"] == "arithmetic" else f", {thought['tier']} model"
        cost = f", ${thought['cost']:.4f}" if thought["cost"] else ""
        yield _wrapped(f"{thought['text']} [{thought['faculty']}: {thought['kind']}{model}{cost}]", "- ")
        if thought["question"]:
            yield _wrapped(f"Asks: {thought['question']}", "  ")


def _describe_state(state: Data, zone: tzinfo) -> Iterator[str]:
    day = state["tick"] and local_day(datetime.fromisoformat(state["last_tick_at"]), zone)
    ticked = f"tick {state['tick']} was on {day}" if day else "it has not ticked yet"
    yield f"Reflection is {'on' if state['running'] else 'stopped'}, with the profile {state['profile']}; {ticked}."
    spending = f"; ${state['spent_today']:.2f} of ${state['max_cost_per_day']:.2f} spent today"
    yield f"Tiers: {', '.join(state['tiers'])}{spending if 'frontier' in state['tiers'] else ''}."
    concerns = ", ".join(counted(count, kind) for kind, count in state["concerns"].items())
    yield f"\nOn its mind, out of {concerns}:" if state["focus"] else f"\nNothing needs a thought, out of {concerns}."
    for number, focus in enumerate(state["focus"], 1):
        parts = sorted(focus["parts"].items(), key=lambda part: -part[1])
        total = ", ".join(f"{name} {value:.2f}" for name, value in parts if abs(value) >= SMALLEST_PART_SHOWN)
        yield _wrapped(focus["text"], f"{number:>2}. ")
        yield _wrapped("; ".join(filter(None, (focus["kind"], focus["topic"], *focus["reasons"]))), "    ")
        yield _wrapped(f"score {focus['score']:.2f} ({total}), {focus['tier']} tier", "    ")
    if state["thoughts"]:
        yield "\nLatest thoughts:"
        yield from _describe_thoughts(state["thoughts"])


def _describe_comparison(comparison: Data) -> Iterator[str]:
    first, second = comparison["profiles"]
    width = max(30, (_width() - 6) // 2)

    def cell(turn: Data | None) -> tuple[str, str]:
        if turn is None:
            return "", ""
        leading = max(turn["parts"], key=turn["parts"].get)
        why = f"{turn['score']:.2f} {leading}; {turn['topic'] or turn['kind']}"
        return shorten(one_line(turn["text"]), width, placeholder="…"), f"  {one_line(why)}"[:width]

    yield f"    {first['name']:<{width}}  {second['name']}"
    for number, (left, right) in enumerate(zip_longest(first["turns"], second["turns"]), 1):
        for margin, a, b in zip((f"{number:>2}. ", "    "), cell(left), cell(right), strict=True):
            yield f"{margin}{a:<{width}}  {b}".rstrip()
    parting = f"They part at turn {comparison['diverge_at']}" if comparison["diverge_at"] else "They do not part"
    yield f"\n{parting}, and have {counted(comparison['shared'], 'concern')} in common."
    for each in (first, second):
        visits = f"visits {counted(each['topics'], 'topic')}"
        yield f"{each['name']} {visits} and changes topic {counted(each['switches'], 'time')}."


def _wrapped(text: str, margin: str) -> str:
    indent = " " * len(margin)
    return fill(one_line(text), _width(), initial_indent=margin, subsequent_indent=indent, break_on_hyphens=False)


def _width() -> int:
    return min(140, max(40, get_terminal_size((120, 24)).columns))
