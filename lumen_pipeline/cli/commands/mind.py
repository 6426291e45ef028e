"""`lumen reflect` and `lumen mind`."""

import json
from dataclasses import asdict
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, cast

import typer

from lumen_pipeline.cli.options import HomeOption, JsonOption, Llm, built_home, dollars, moment
from lumen_pipeline.core.times import utc_now
from lumen_pipeline.store.home import Home

if TYPE_CHECKING:
    from lumen_pipeline.core.settings.llm import BackendName

app = typer.Typer()
mind_app = typer.Typer(name="mind")
app.add_typer(mind_app)

AsOf = Annotated[datetime | None, typer.Option(parser=moment, metavar="DATE", help="The clock. Default: now.")]
ProfileOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="The attention profile. Default: the setting reflection.profile.")
]
ProfileArgument = Annotated[str, typer.Argument(help="A preset, or a profile of your own.", show_default=False)]


@app.command()
def reflect(
    ticks: Annotated[int, typer.Option(min=1, metavar="N", help="The most ticks. It stops once it is idle.")] = 10,
    profile: ProfileOption = None,
    as_of: AsOf = None,
    llm: Annotated[Llm | None, typer.Option(help="The only LLM back end to use. Default: as in the settings.")] = None,
    max_cost: Annotated[
        float | None,
        typer.Option(parser=dollars, metavar="DOLLARS", help="The most to spend, in place of the daily cap."),
    ] = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Think over the beliefs: doubt, link, ask, track goals and write a digest."""
    from lumen_pipeline.cli import reflecting
    from lumen_pipeline.cli.mind_reports import describe_thoughts
    from lumen_pipeline.core.text import counted
    from lumen_pipeline.reflection.attention.service import thought_json

    place = built_home(home)
    done = reflecting.reflect(place, ticks, profile, as_of, cast("BackendName | None", llm and llm.value), max_cost)
    thoughts = [thought_json(thought) for thought in done.thoughts]
    if as_json:
        print(json.dumps(asdict(done) | {"thoughts": thoughts}, indent=2))
    elif not done.ticks:
        print("Idle: nothing has changed since the last tick.")
    else:
        spent = f", {counted(done.llm_calls, 'LLM call')}, ${done.cost:.2f}" if done.llm_calls else ""
        more = "" if done.idle else " There is more to do: run it again."
        total = f"{counted(done.ticks, 'tick')}, {counted(len(thoughts), 'thought')}{spent}.{more}"
        print(*describe_thoughts(thoughts), total, "`lumen review` has the open questions.", sep="\n")


@mind_app.callback(invoke_without_command=True)
def mind(
    context: typer.Context,
    profile: ProfileOption = None,
    as_of: AsOf = None,
    count: Annotated[int, typer.Option("-k", min=1, help="How many concerns and thoughts.")] = 5,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say what has the memory's attention, and why."""
    if context.invoked_subcommand:
        if home or profile or as_of or as_json:
            raise typer.BadParameter(f"options go after `{context.invoked_subcommand}`")
        return
    from lumen_pipeline.cli.mind_reports import describe_state
    from lumen_pipeline.reflection.attention.service import attention_state

    place = built_home(home)
    state = attention_state(place, as_of or utc_now(), profile, count)
    print(json.dumps(state, indent=2) if as_json else "\n".join(describe_state(state, place.zone())))


@mind_app.command()
def compare(
    first: ProfileArgument,
    second: ProfileArgument,
    turns: Annotated[int, typer.Option(min=1, max=200, metavar="N", help="How many turns of attention.")] = 12,
    as_of: AsOf = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show two attention profiles diverging on the same history. Nothing is saved."""
    from lumen_pipeline.cli.mind_reports import describe_comparison
    from lumen_pipeline.reflection.attention.service import compare_profiles

    comparison = compare_profiles(built_home(home), as_of or utc_now(), first, second, turns)
    print(json.dumps(comparison, indent=2) if as_json else "\n".join(describe_comparison(comparison)))


@mind_app.command()
def start(
    profile: Annotated[str | None, typer.Option(metavar="NAME", help="The attention profile. It is saved.")] = None,
    home: HomeOption = None,
) -> None:
    """Let the schedule tick."""
    from lumen_pipeline.reflection.state import start_loop

    print(start_loop(Home.locate(home), profile))


@mind_app.command()
def stop(home: HomeOption = None) -> None:
    """Keep the schedule from ticking, until `lumen mind start`."""
    from lumen_pipeline.reflection.state import stop_loop

    print(stop_loop(Home.locate(home)))
