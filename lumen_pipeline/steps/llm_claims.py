"""The claims of a month, where an LLM extracts them."""

from collections.abc import Collection, Sequence

from lumen_pipeline.claims.extraction import extract_claims
from lumen_pipeline.claims.llm.extraction import EXTRACT, Chunk, ground_proposals, read_messages
from lumen_pipeline.core.rows.claims import Claim
from lumen_pipeline.steps.context import RunContext
from lumen_pipeline.store.tables import Manifest

UNREAD = "unread_by_llm"  # each month holds only a manifest, for its count


def ask_about(build: RunContext, months: Collection[str]) -> list[Chunk]:
    """All months go together, so that calls are full and a backfill is one batch."""
    wanted = {message.message_key for month in months for message in build.scope.said_in(month)}
    return read_messages(build.scope.conversations(months), wanted, build.llm.answers, build.settings.user)


def prepare(build: RunContext, stale: Collection[str], built: Collection[str]) -> set[str]:
    """Ask what the months need. Returns those that were up to date but for unread messages."""
    if not (build.llm.serves("extract") and build.llm.may_call):
        return set()
    unfinished = {month for month in built if _unread(build, month)}
    ask_about(build, {*stale, *unfinished})
    return unfinished


def claims_of(build: RunContext, month: str, wanted: Collection[str]) -> Sequence[Claim]:
    """From kept answers. The tagger stands in for the messages that have none."""
    llm, user = build.llm, build.settings.user
    conversations = build.scope.conversations([month])
    found = ground_proposals(read_messages(conversations, wanted, llm.kept, user), llm.terms("extract").name, user)
    llm.accounts.counts["proposals_refused"] += found.refused
    build.tables.write(UNREAD, month, {}, Manifest(inputs={}, rows=len(found.unread), checks=(), built_at=build.now))
    unfinished = {message.conversation_key for message in conversations if message.message_key in found.unread}
    rest = [message for message in conversations if message.conversation_key in unfinished]
    tagged = extract_claims(rest, found.unread, build.models, user) if rest else []
    return sorted([*found.claims, *tagged], key=lambda claim: claim.order)


def llm_inputs(build: RunContext, month: str) -> dict[str, str]:
    """The count makes all that was derived from a month out of date when more of it has been read."""
    if not build.llm.serves("extract"):
        return {}
    return {"llm": build.llm.version(EXTRACT), "unread": str(_unread(build, month))}


def _unread(build: RunContext, month: str) -> int | None:
    manifest = build.tables.manifest(UNREAD, month)
    return manifest.rows if manifest else None
