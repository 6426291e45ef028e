"""Read the published topics, and print them and the decisions about them."""

import json
from collections.abc import Mapping, Sequence
from datetime import datetime, tzinfo
from typing import Any

from lumen_pipeline.core.rows.topics import Summary
from lumen_pipeline.core.text import counted, one_line
from lumen_pipeline.core.times import local_day
from lumen_pipeline.query import Memory
from lumen_pipeline.sql import script
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.journal import Entry
from lumen_pipeline.topics.catalogue import SHORT_ID, Catalogue
from lumen_pipeline.topics.decisions import Decision

OPENING_CHARACTERS = 70

Row = dict[str, Any]


def read_catalogue(home: Home) -> Catalogue:
    memory = Memory(home)
    topics = {topic.topic_id: topic for topic in memory.topics()}
    summaries = {
        row["summary_id"]: Summary(**{**row, "message_keys": tuple(row["message_keys"])})
        for row in memory.sql("FROM summaries ORDER BY said_at, summary_id")
    }
    members: dict[str, list[Summary]] = {topic_id: [] for topic_id in topics}
    for row in memory.sql("FROM topic_members JOIN summaries USING (summary_id) ORDER BY said_at, summary_id"):
        members[row["topic_id"]].append(summaries[row["summary_id"]])
    aliases = {row["old_id"]: row["id"] for row in memory.sql("FROM aliases") if row["id"] in topics}
    return Catalogue(topics, members, aliases, list(summaries.values()), home.zone())


def topic_rows(home: Home) -> list[Row]:
    return list(Memory(home).sql(script("select_topics")))


def decision_row(entry: Entry, labels: Mapping[str, str]) -> Row:
    decision = Decision.of(entry)

    def name(topic_id: str) -> str:
        return topic_id[:SHORT_ID] + (f" ({labels[topic_id]})" if topic_id in labels else "")

    topic, moved = name(decision.topic_id), counted(len(decision.moves), "summary", "summaries")
    told = {
        "seed": f"{'Seeded' if decision.imported is None else 'Imported'} {decision.topic_id[:SHORT_ID]}",
        "rename": f"Renamed {decision.topic_id[:SHORT_ID]}",
        "retag": f"Moved {moved} to {topic}",
        "merge": f"Merged {', '.join(map(name, decision.absorbs))} into {topic}",
        "split": f"Split {moved} from {', '.join(map(name, decision.keeps))} into {decision.topic_id[:SHORT_ID]}",
    }[decision.verb]
    told += f' as "{decision.label}"' if decision.label else ""
    told += f", on the keywords: {', '.join(decision.keywords)}" if decision.keywords else ""
    fields = {"decision_id": entry.entry_id, "at": entry.at, "verb": decision.verb, "topic_id": decision.topic_id}
    return fields | {"description": one_line(told)}


def print_json(value: object) -> None:
    print(json.dumps(value, default=datetime.isoformat, indent=2))


def print_topics(rows: Sequence[Row], zone: tzinfo) -> None:
    print(f"{'Id':<{SHORT_ID}}  Summaries  Beliefs  Last said   Label")
    for row in rows:
        said = str(local_day(row["last_said_at"], zone)) if row["last_said_at"] else ""
        label = one_line(row["label"]) + (" *" if row["named_by_user"] else "")
        print(f"{row['topic_id'][:SHORT_ID]}  {row['summaries']:>9,}  {row['beliefs']:>7,}  {said:<10}  {label}")


def print_listing(rows: Sequence[Row], zone: tzinfo) -> None:
    if not rows:
        print("No topics yet.")
        return
    print_topics(rows, zone)
    print(f"\n{counted(len(rows), 'topic')}" + ("; * is your label" if any(r["named_by_user"] for r in rows) else ""))


def print_members(members: Sequence[Summary], zone: tzinfo) -> None:
    print(f"\n{'Summary':<{SHORT_ID}}  Conversation  Said        Opening")
    for row in members:
        opening = one_line(row.text, OPENING_CHARACTERS)
        print(f"{row.summary_id[:SHORT_ID]}  {row.conversation_key[:12]}  {local_day(row.said_at, zone)}  {opening}")
