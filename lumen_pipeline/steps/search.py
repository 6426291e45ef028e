"""Build the search index that is published with the store."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Annotated

import numpy as np

from lumen_pipeline.claims.neighbours import embedded_text
from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.claims import Claim
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.core.times import partition_of
from lumen_pipeline.language.passages import answered
from lumen_pipeline.models.embedder import Embedder
from lumen_pipeline.query.recall.building import IndexedMessage, MappedShard, Shard, build_index, make_shards
from lumen_pipeline.steps.context import RunContext, in_batches
from lumen_pipeline.store.publish import StoreContents
from lumen_pipeline.store.tables import Manifest


@dataclass(frozen=True, slots=True)
class ShardPart:
    """One array of a month's share of the search index."""

    name: Annotated[str, "Which array it is."]
    data: Annotated[bytes, "The array."]


NAME = "search"


def search_parts(
    contents: StoreContents, embedder: Embedder, run: RunContext | None = None, code: str = ""
) -> dict[str, bytes]:
    """Return the index. In a `run`, each month's shard is kept, and made again only if it or the `code` has changed."""
    if not contents.messages:
        return {}
    messages = sorted(contents.messages, key=lambda message: (message.conversation_key, message.position))
    verified = {row.claim_id for row in contents.verifications if row.verdict == "verified"}
    made: dict[str, list[Claim]] = defaultdict(list)
    for claim in sorted(contents.claims, key=lambda claim: claim.order):
        if claim.claim_id in verified:
            made[claim.message_key].append(claim)
    numbers: dict[str, list[int]] = defaultdict(list)
    partition = cache(lambda year, month: partition_of(datetime(year, month, 1), run.now) if run else "")
    for number, message in enumerate(messages):
        numbers[partition(message.said_at.year, message.said_at.month)].append(number)

    def indexed(number: int) -> IndexedMessage:
        claims = {claim: embedded_text(claim) for claim in made.get(messages[number].message_key, ())}
        return IndexedMessage(messages[number], answered(messages, number), claims)

    inputs = (
        {month: _inputs(run, month, messages, rows, made) | {"code": code} for month, rows in numbers.items()}
        if run
        else {}
    )
    shards = {month: kept for month in inputs if run and (kept := _kept(run, month, inputs[month]))}
    for months in in_batches(sorted(numbers.keys() - shards.keys()), lambda month: len(numbers[month])):
        groups = [list(map(indexed, numbers[month])) for month in months]
        for month, shard in zip(months, make_shards(groups, embedder), strict=True):
            shards[month] = shard
            if run:
                _keep(run, month, inputs[month], shard)
    placed = [MappedShard(shards[month], np.array(numbers[month], np.int32)) for month in sorted(shards)]
    return build_index(messages, placed, contents.user, embedder).to_parts()


def _inputs(
    run: RunContext, month: str, messages: Sequence[Message], numbers: Sequence[int], made: Mapping[str, list[Claim]]
) -> dict[str, str]:
    """Return what decides a shard. The fingerprint misses which other months of a conversation are published."""
    earlier = [before.message_key for number in numbers if (before := answered(messages, number))]
    claims = [claim for number in numbers for claim in made.get(messages[number].message_key, ())]
    return {
        "evidence": run.scope.fingerprint(month),
        "answered": content_hash(earlier),
        "claims": content_hash(
            [(c.claim_id, c.written_subject or c.subject, c.statement, c.quote_start, c.quote_end) for c in claims]
        ),
        "model": run.settings.models.embedding,
    }


def _kept(run: RunContext, month: str, inputs: dict[str, str]) -> Shard | None:
    if run.reconcile or not run.files.is_fresh(NAME, month, inputs):
        return None
    return Shard.from_parts({row.name: row.data for row in run.files.read(NAME, month, ShardPart)})


def _keep(run: RunContext, month: str, inputs: dict[str, str], shard: Shard) -> None:
    rows = [ShardPart(name, data) for name, data in shard.to_parts().items()]
    manifest = Manifest(inputs=inputs, rows=len(rows), built_at=run.now)
    run.files.write(NAME, month, {ShardPart: rows}, manifest)
