"""`lumen topics`: list the topics, and correct them.

Corrections work on the published topics, which are those that the user saw, and are saved without waiting for a run.
"""

from collections.abc import Mapping, Sequence
from datetime import tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from lumen_pipeline.cli.options import HomeOption, JsonOption, parse_label
from lumen_pipeline.cli.output import print_json
from lumen_pipeline.core.names import ambiguous, best_matches, in_quotes
from lumen_pipeline.core.text import counted, one_line
from lumen_pipeline.core.times import local_day, utc_now
from lumen_pipeline.errors import LumenError
from lumen_pipeline.store.home import Home

if TYPE_CHECKING:
    from lumen_pipeline.core.rows.topics import Summary
    from lumen_pipeline.store.journal import Entry
    from lumen_pipeline.topics.catalogue import Catalogue
    from lumen_pipeline.topics.decisions import Decision
    from lumen_pipeline.topics.editor import TopicEditor

app = typer.Typer(name="topics")

Row = dict[str, Any]

OPENING_CHARACTERS = 70


TOPIC_HELP = "A topic's id, label or file name. The start of an id or a part of a label will do."
TopicArgument = Annotated[str, typer.Argument(help=TOPIC_HELP, show_default=False)]
LabelArgument = Annotated[
    str, typer.Argument(parser=parse_label, metavar="LABEL", help="The label.", show_default=False)
]
Label = Annotated[str | None, typer.Option("--label", parser=parse_label, metavar="LABEL", help="The resulting label.")]
Keywords = Annotated[
    list[str] | None,
    typer.Option(
        "--keyword", parser=parse_label, metavar="WORDS", help="Summaries with this word or phrase. Repeatable."
    ),
]
Conversations = Annotated[
    list[str] | None,
    typer.Option(
        "--conversation", metavar="ID", help="The summaries of this conversation, by its id or title. Repeatable."
    ),
]
Summaries = Annotated[list[str] | None, typer.Option("--summary", metavar="ID", help="This summary. Repeatable.")]


@app.callback(invoke_without_command=True)
def topics(context: typer.Context, root: HomeOption = None, as_json: JsonOption = False) -> None:
    """List the topics, or seed, retag, rename, merge or split them."""
    if context.invoked_subcommand:
        if root or as_json:
            raise typer.BadParameter(f"put --home and --json after `{context.invoked_subcommand}`")
        return
    home = Home.locate(root)
    rows = _topic_rows(home)
    if as_json:
        print_json(rows)
    elif rows:
        _print_topics(rows, home.zone())
        legend = "; * is your label" if any(row["named_by_user"] for row in rows) else ""
        print(f"\n{counted(len(rows), 'topic')}{legend}")
    else:
        print("No topics yet.")


@app.command()
def show(topic: TopicArgument, root: HomeOption = None, as_json: JsonOption = False) -> None:
    """Show a topic and its summaries."""
    from lumen_pipeline.query.topic_catalogue import read_catalogue

    home = Home.locate(root)
    catalogue = read_catalogue(home)
    topic_id = catalogue.find(topic).topic_id
    (row,) = (row for row in _topic_rows(home) if row["topic_id"] == topic_id)
    if as_json:
        print_json(row | {"members": catalogue.members[topic_id]})
        return
    _print_topics([row], catalogue.zone)
    print("\nSummary   Conversation  Said        Opening")
    for member in catalogue.members[topic_id]:
        day, opening = local_day(member.said_at, catalogue.zone), one_line(member.text, OPENING_CHARACTERS)
        print(f"{member.summary_id[:8]}  {member.conversation_key[:12]}  {day}  {opening}")


@app.command()
def seed(
    label: LabelArgument,
    keywords: Keywords = None,
    conversations: Conversations = None,
    summaries: Summaries = None,
    root: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Start a topic. It takes every summary with one of its keywords, now and later. By default the label is one."""
    home, catalogue, editor = _open(root)
    _decide(home, [editor.seed(label, keywords or (), _select(home, catalogue, conversations, summaries))], as_json)


@app.command()
def retag(
    topic: Annotated[str | None, typer.Argument(help=f"{TOPIC_HELP} Default: each empty topic.")] = None,
    keywords: Keywords = None,
    conversations: Conversations = None,
    summaries: Summaries = None,
    similarity: Annotated[
        float | None, typer.Option(min=0, max=1, help="The least cosine. Default: the setting topics.tag_similarity.")
    ] = None,
    root: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Move summaries to a topic: those that you name, or else all that fit it better than their own."""
    named = keywords or conversations or summaries
    if named and (topic is None or similarity is not None):
        raise typer.BadParameter("--keyword, --conversation and --summary need a topic, and take no --similarity")
    home, catalogue, editor = _open(root)
    empty = [each for topic_id, each in catalogue.topics.items() if not catalogue.members[topic_id]]
    threshold = home.settings().topics.tag_similarity if similarity is None else similarity
    decisions = []
    for each in empty if topic is None else [catalogue.find(topic)]:
        chosen = (
            _select(home, catalogue, conversations, summaries, keywords) if named else editor.drawn_to(each, threshold)
        )
        if decision := editor.retag(each, chosen):
            decisions.append(decision)
    _decide(home, decisions, as_json)


@app.command()
def rename(topic: TopicArgument, label: LabelArgument, root: HomeOption = None, as_json: JsonOption = False) -> None:
    """Give a topic your own label."""
    home, catalogue, editor = _open(root)
    _decide(home, [editor.rename(catalogue.find(topic), label)], as_json)


@app.command()
def merge(
    topic: TopicArgument,
    others: Annotated[list[str], typer.Argument(help="The topics that join it.", show_default=False)],
    label: Label = None,
    root: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Merge topics into the first. The ids of the others keep working."""
    home, catalogue, editor = _open(root)
    first, *rest = map(catalogue.find, (topic, *others))
    _decide(home, [editor.merge(first, rest, label or "")], as_json)


@app.command()
def split(
    topic: TopicArgument,
    keywords: Keywords = None,
    conversations: Conversations = None,
    summaries: Summaries = None,
    label: Label = None,
    root: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Move a part of a topic to a new one: the summaries that you name, or else the half that differs most."""
    home, catalogue, editor = _open(root)
    chosen = _select(home, catalogue, conversations, summaries, keywords) or None
    _decide(home, [editor.split(catalogue.find(topic), chosen, label or "")], as_json)


@app.command()
def history(root: HomeOption = None, as_json: JsonOption = False) -> None:
    """List your decisions about topics, oldest first."""
    from lumen_pipeline.store.journal import Journal
    from lumen_pipeline.topics.decisions import AREA

    home = Home.locate(root)
    labels = {row["topic_id"]: row["label"] for row in _topic_rows(home)} if home.database.exists() else {}
    rows = [_decision_row(entry, labels) for entry in Journal(home).entries(AREA)]
    if as_json:
        print_json(rows)
    else:
        zone = home.zone()
        lines = [f"{row['decision_id'][:8]}  {local_day(row['at'], zone)}  {row['description']}" for row in rows]
        print("\n".join(lines) or "No decisions yet.")


@app.command()
def undo(
    decision: Annotated[str | None, typer.Argument(help="The start of a decision's id. Default: the last.")] = None,
    root: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Take back a decision about topics."""
    from lumen_pipeline.topics.decisions import undo_decision

    home = Home.locate(root)
    before = _topic_rows(home)
    _publish(home, before, [undo_decision(home, decision, utc_now())], as_json, undone=True)


def _open(root: Path | None) -> "tuple[Home, Catalogue, TopicEditor]":
    """Return the home, its published topics, and an editor of them."""
    from lumen_pipeline.models.cache import ResultCache
    from lumen_pipeline.models.embedder import Embedder
    from lumen_pipeline.query.topic_catalogue import read_catalogue
    from lumen_pipeline.store.tables import TableFiles
    from lumen_pipeline.topics.editor import TopicEditor
    from lumen_pipeline.topics.embeddings import read_embeddings
    from lumen_pipeline.topics.state import read_state

    home = Home.locate(root)
    model, catalogue = home.settings().models.embedding, read_catalogue(home)
    embedder = Embedder(model, ResultCache(home.cache))
    return (
        home,
        catalogue,
        TopicEditor(catalogue, read_state(home), embedder, lambda: read_embeddings(TableFiles(home))),
    )


def _select(
    home: Home,
    catalogue: "Catalogue",
    conversations: Sequence[str] | None,
    summaries: Sequence[str] | None,
    keywords: Sequence[str] | None = None,
) -> "list[Summary]":
    """Return the summaries that --conversation, --summary and --keyword name."""
    from lumen_pipeline.topics.decisions import summaries_matching

    found = summaries_matching(catalogue.summaries, keywords or ())
    if keywords and not found:
        raise LumenError(f"no summary holds {' or '.join(map(repr, keywords))}")
    found += [
        row for name in conversations or () for row in catalogue.conversation(_conversation_id(home, catalogue, name))
    ]
    return found + [catalogue.summary(name) for name in summaries or ()]


def _conversation_id(home: Home, catalogue: "Catalogue", name: str) -> str:
    """Return the key of the conversation whose title has these words. An id, or a name that fits none, is kept."""
    from lumen_pipeline.query import Memory
    from lumen_pipeline.sql import script

    if any(row.conversation_id == name or row.conversation_key.startswith(name) for row in catalogue.summaries):
        return name
    rows = {row["conversation_key"]: row for row in Memory(home).sql(script("select_titles"))}
    found = best_matches(name, {key: row["title"] for key, row in rows.items()})
    if len(found) > 1:
        days = {key: local_day(rows[key]["said_at"], catalogue.zone) for key in found}
        raise ambiguous(
            name, "conversations", [f"{key[:12]} {in_quotes(rows[key]['title'])} ({days[key]})" for key in found]
        )
    return found[0] if found else name


def _decide(home: Home, decisions: "Sequence[Decision]", as_json: bool) -> None:
    from lumen_pipeline.store.journal import Journal

    before, journal = _topic_rows(home), Journal(home)
    _publish(home, before, [journal.append(each.kind, each.body, utc_now()) for each in decisions], as_json)


def _publish(home: Home, before: list[Row], entries: "Sequence[Entry]", as_json: bool, undone: bool = False) -> None:
    """Update the store after new journal entries, and print them with the topics that changed."""
    if entries:
        from lumen_pipeline.cli.running import refresh  # Dagster takes seconds to import

        refresh(home, "the decision")
    after = _topic_rows(home)
    labels = {row["topic_id"]: row["label"] for row in (*before, *after)}
    decisions = [_decision_row(entry, labels) for entry in entries]
    named = {row["topic_id"] for row in decisions}
    changed = [row for row in after if row not in before or row["topic_id"] in named]
    if as_json:
        print_json({"undone" if undone else "decisions": decisions, "topics": changed})
        return
    for row in decisions:
        hint = "" if undone else f"\nTo take it back: lumen topics undo {row['decision_id'][:8]}"
        print(f"{'Undone: ' if undone else ''}{row['description']}{hint}")
    if not decisions:
        print("No summary has to move, so nothing was changed.")
    if changed:
        print()
        _print_topics(changed, home.zone())


def _topic_rows(home: Home) -> list[Row]:
    from lumen_pipeline.query import Memory
    from lumen_pipeline.sql import script

    return list(Memory(home).sql(script("select_topics")))


def _decision_row(entry: "Entry", labels: Mapping[str, str]) -> Row:
    from lumen_pipeline.topics.decisions import Decision

    def name(topic_id: str) -> str:
        return topic_id[:8] + (f" ({labels[topic_id]})" if topic_id in labels else "")

    decision = Decision.of(entry)
    topic, moved = name(decision.topic_id), counted(len(decision.moves), "summary", "summaries")
    description = {
        "seed": f"{'Seeded' if decision.imported is None else 'Imported'} {decision.topic_id[:8]}",
        "rename": f"Renamed {decision.topic_id[:8]}",
        "retag": f"Moved {moved} to {topic}",
        "merge": f"Merged {', '.join(map(name, decision.absorbs))} into {topic}",
        "split": f"Split {moved} from {', '.join(map(name, decision.keeps))} into {decision.topic_id[:8]}",
    }[decision.verb]
    description += f' as "{decision.label}"' if decision.label else ""
    description += f", on the keywords: {', '.join(decision.keywords)}" if decision.keywords else ""
    fields = {"decision_id": entry.entry_id, "at": entry.at, "verb": decision.verb, "topic_id": decision.topic_id}
    return fields | {"description": one_line(description)}


def _print_topics(rows: Sequence[Row], zone: tzinfo) -> None:
    print("Id        Summaries  Beliefs  Last said   Label")
    for row in rows:
        said = str(local_day(row["last_said_at"], zone)) if row["last_said_at"] else ""
        label = one_line(row["label"]) + (" *" if row["named_by_user"] else "")
        print(f"{row['topic_id'][:8]}  {row['summaries']:>9,}  {row['beliefs']:>7,}  {said:<10}  {label}")
