"""`lumen topics`: see the topics, and put them right."""

import unicodedata
from typing import Annotated

import typer

from lumen_pipeline.cli.options import HomeOption, JsonOption
from lumen_pipeline.core.times import local_day
from lumen_pipeline.store.home import Home

app = typer.Typer(name="topics")

LONGEST_LABEL = 120


def _words(text: str) -> str:
    plain = "".join(" " if unicodedata.category(char) in ("Cc", "Cs") else char for char in text)
    words = unicodedata.normalize("NFC", " ".join(plain.split()))
    if not 0 < len(words) <= LONGEST_LABEL:
        raise typer.BadParameter(f"give from 1 to {LONGEST_LABEL} characters")
    return words


TOPIC_HELP = "A topic's id, label or file name. The start of an id or a part of a label will do."
TopicArgument = Annotated[str, typer.Argument(help=TOPIC_HELP, show_default=False)]
LabelArgument = Annotated[str, typer.Argument(parser=_words, metavar="LABEL", help="The label.", show_default=False)]
Label = Annotated[str | None, typer.Option("--label", parser=_words, metavar="LABEL", help="The resulting label.")]
Keywords = Annotated[
    list[str] | None,
    typer.Option("--keyword", parser=_words, metavar="WORDS", help="Summaries with this word or phrase. Repeatable."),
]
Conversations = Annotated[
    list[str] | None, typer.Option("--conversation", metavar="ID", help="This conversation's summaries. Repeatable.")
]
Summaries = Annotated[list[str] | None, typer.Option("--summary", metavar="ID", help="This summary. Repeatable.")]


@app.callback(invoke_without_command=True)
def topics(context: typer.Context, home: HomeOption = None, as_json: JsonOption = False) -> None:
    """List the topics, or seed, retag, rename, merge or split them."""
    if context.invoked_subcommand:
        if home or as_json:
            raise typer.BadParameter(f"put --home and --json after `{context.invoked_subcommand}`")
        return
    from lumen_pipeline.cli.topic_reports import print_json, print_listing, topic_rows

    place = Home.locate(home)
    if as_json:
        print_json(topic_rows(place))
    else:
        print_listing(topic_rows(place), place.zone())


@app.command()
def show(topic: TopicArgument, home: HomeOption = None, as_json: JsonOption = False) -> None:
    """Show a topic and its summaries."""
    from dataclasses import asdict

    from lumen_pipeline.cli import topic_reports as reports

    place = Home.locate(home)
    catalogue = reports.read_catalogue(place)
    topic_id = catalogue.find(topic).topic_id
    (row,) = (row for row in reports.topic_rows(place) if row["topic_id"] == topic_id)
    if as_json:
        reports.print_json(row | {"members": [asdict(member) for member in catalogue.members[topic_id]]})
    else:
        reports.print_topics([row], catalogue.zone)
        reports.print_members(catalogue.members[topic_id], catalogue.zone)


@app.command()
def seed(
    label: LabelArgument,
    keywords: Keywords = None,
    conversations: Conversations = None,
    summaries: Summaries = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Start a topic. It takes every summary with one of its keywords, now and later. By default the label is one."""
    from lumen_pipeline.cli.topic_desk import Desk

    desk = Desk(home)
    desk.decide([desk.care.seed(label, keywords or (), desk.chosen(conversations, summaries))], as_json)


@app.command()
def retag(
    topic: Annotated[str | None, typer.Argument(help=f"{TOPIC_HELP} Default: each empty topic.")] = None,
    keywords: Keywords = None,
    conversations: Conversations = None,
    summaries: Summaries = None,
    similarity: Annotated[
        float | None, typer.Option(min=0, max=1, help="The least cosine. Default: the setting topics.tag_similarity.")
    ] = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Move summaries to a topic: those that you name, or else all that fit it better than their own."""
    named = keywords or conversations or summaries
    if named and (topic is None or similarity is not None):
        raise typer.BadParameter("--keyword, --conversation and --summary need a topic, and take no --similarity")
    from lumen_pipeline.cli.topic_desk import Desk

    desk = Desk(home)
    empty = [each for topic_id, each in desk.catalogue.topics.items() if not desk.catalogue.members[topic_id]]
    least = desk.settings.topics.tag_similarity if similarity is None else similarity
    decisions = []
    for each in empty if topic is None else [desk.catalogue.find(topic)]:
        chosen = desk.chosen(conversations, summaries, keywords) if named else desk.care.drawn_to(each, least)
        if decision := desk.care.retag(each, chosen):
            decisions.append(decision)
    desk.decide(decisions, as_json)


@app.command()
def rename(topic: TopicArgument, label: LabelArgument, home: HomeOption = None, as_json: JsonOption = False) -> None:
    """Give a topic your own label."""
    from lumen_pipeline.cli.topic_desk import Desk

    desk = Desk(home)
    desk.decide([desk.care.rename(desk.catalogue.find(topic), label)], as_json)


@app.command()
def merge(
    topic: TopicArgument,
    others: Annotated[list[str], typer.Argument(help="The topics that join it.", show_default=False)],
    label: Label = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Merge topics into the first. The ids of the others keep working."""
    from lumen_pipeline.cli.topic_desk import Desk

    desk = Desk(home)
    first, *rest = map(desk.catalogue.find, (topic, *others))
    desk.decide([desk.care.merge(first, rest, label or "")], as_json)


@app.command()
def split(
    topic: TopicArgument,
    keywords: Keywords = None,
    conversations: Conversations = None,
    summaries: Summaries = None,
    label: Label = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Move a part of a topic to a new one: the summaries that you name, or else the half that differs most."""
    from lumen_pipeline.cli.topic_desk import Desk

    desk = Desk(home)
    chosen = desk.chosen(conversations, summaries, keywords) or None
    desk.decide([desk.care.split(desk.catalogue.find(topic), chosen, label or "")], as_json)


@app.command()
def history(home: HomeOption = None, as_json: JsonOption = False) -> None:
    """List your decisions about topics, oldest first."""
    from lumen_pipeline.cli.topic_reports import decision_row, print_json, topic_rows
    from lumen_pipeline.store.journal import Journal
    from lumen_pipeline.topics.decisions import AREA

    place = Home.locate(home)
    labels = {row["topic_id"]: row["label"] for row in topic_rows(place)} if place.database.exists() else {}
    rows = [decision_row(entry, labels) for entry in Journal(place).entries(AREA)]
    if as_json:
        print_json(rows)
    else:
        zone = place.zone()
        lines = [f"{row['decision_id'][:8]}  {local_day(row['at'], zone)}  {row['description']}" for row in rows]
        print("\n".join(lines) or "No decisions yet.")


@app.command()
def undo(
    decision: Annotated[str | None, typer.Argument(help="The start of a decision's id. Default: the last.")] = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Take back a decision about topics."""
    from lumen_pipeline.cli.topic_desk import Desk
    from lumen_pipeline.core.times import utc_now
    from lumen_pipeline.topics.undoing import undo_decision

    desk = Desk(home)
    desk.publish([undo_decision(desk.home, decision, utc_now())], as_json, undone=True)
