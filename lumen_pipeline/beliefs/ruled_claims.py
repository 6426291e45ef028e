"""Keep the claims that the user has ruled on, whatever a later extractor makes of their messages.

The journal names a claim by its quote and a hash of its statement, so the claim itself is saved from the store.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from lumen_pipeline.beliefs.decisions import Anchor, ClaimFinder, Decision, read_decisions, same_fact
from lumen_pipeline.claims.passages import quote_fields
from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.claims import Claim, Verification
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.errors import LumenError
from lumen_pipeline.sources.secrets import remove_secrets
from lumen_pipeline.store.connection import fetch
from lumen_pipeline.store.erasure import Erasure
from lumen_pipeline.store.evidence.copies import ReplacedKeys
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.parquet import from_arrow, read_rows, write_rows
from lumen_pipeline.store.publish import carry_belief_ids

Verify = Callable[[Sequence[Claim]], Sequence[Claim]]  # returns those that pass


def save_ruled_claims(home: Home) -> list[Claim]:
    """Save and return the claims that decisions name, and the verified ones that share their messages.

    Call it before the store is replaced by another extractor's, or deleted.
    """
    with home.lock("publish"):
        anchors = _anchors_of(read_decisions(home))
        keys = {anchor.message_key for anchor in anchors}
        before = read_rows(_path(home), Claim)
        saved = {Anchor.of(claim): claim for claim in before if claim.message_key in keys}
        if missing := anchors - saved.keys():
            messages = sorted({anchor.message_key for anchor in missing})
            found = _published(home, "message_key", messages)
            named = [claim for claim in found if Anchor.of(claim) in missing]
            holding = {claim.message_key for claim in named}
            beside = [claim for claim, is_verified in found.items() if is_verified and claim.message_key in holding]
            saved |= {Anchor.of(claim): claim for claim in (*beside, *named)}
        # The store may be older than the removal of a secret.
        after = [claim for claim in saved.values() if not _holds_secret(claim)]
        if after != before:
            write_rows(_path(home), Claim, after)
    return after


def forget_ruled_claims(home: Home, erasure: Erasure) -> None:
    """Remove the saved claims of forgotten messages, and those whose statements took words from one."""
    before = read_rows(_path(home), Claim)
    gone = {*erasure.messages, *ReplacedKeys(home).former(erasure.messages)}
    after = [each for each in before if not (each.message_key in gone or erasure.echoed_in(each.statement))]
    if after != before:
        write_rows(_path(home), Claim, after)


def with_ruled_claims(
    extracted: Sequence[Claim],
    saved: Sequence[Claim],
    decisions: Sequence[Decision],
    messages: Sequence[Message],
    user: str,
    verify: Verify,
) -> list[Claim]:
    """Return the extracted claims, with each that the user has ruled on in place of those that state its fact."""
    anchors = _anchors_of(decisions)
    keys = {anchor.message_key for anchor in anchors}
    said = {message.message_key: message for message in messages if message.message_key in keys}
    hashes = {key: content_hash(message.text) for key, message in said.items()}
    moved = {old: new for decision in decisions for old, new in decision.successors.items()}
    known = {claim.message_key for claim in saved}
    saved = [
        *saved,
        *(
            replace(each, message_key=key)
            for each in saved
            if (key := moved.get(each.message_key)) and key not in known
        ),
    ]
    edited = {Anchor.of(claim) for claim in saved if claim.message_hash != hashes.get(claim.message_key)}
    # A statement holds its speaker's name, so it does not outlive a change of that name.
    usable = [
        replace(claim, **quote_fields(message, claim.quote_start, claim.quote_end))
        for claim in saved
        if (message := said.get(claim.message_key))
        and Anchor.of(claim) not in edited
        and claim.speaker in (user, message.voice(user))
    ]
    new, old = _by_message(extracted), _by_message(usable)
    found = {key: _merged(new[key], old[key], anchors) for key in said}
    for belief in (each for decision in decisions for each in decision.anchors.values()):
        if not _is_held(belief, found, said, verify):
            for anchor in reversed(belief):
                message = said.get(anchor.message_key)
                if message and anchor not in edited and (claim := _from_quote(anchor, message, user)):
                    others = (each for each in found[claim.message_key] if each.claim_id != claim.claim_id)
                    found[claim.message_key] = [*others, claim]
                    break
    untouched = (claim for claim in extracted if claim.message_key not in said)
    return sorted([*untouched, *(claim for claims in found.values() for claim in claims)], key=lambda c: c.order)


def with_rulings(
    verdicts: Sequence[Verification], claims: Sequence[Claim], decisions: Sequence[Decision]
) -> list[Verification]:
    """Return the verdicts, with every ruled claim verified: the user's decision outranks the models'."""
    anchors = _anchors_of(decisions)
    keys = {anchor.message_key for anchor in anchors}
    ruled = {claim.claim_id for claim in claims if claim.message_key in keys and _is_ruled(claim, anchors)}
    return [replace(row, verdict="verified", reason=None) if row.claim_id in ruled else row for row in verdicts]


def follow_requoted(home: Home, verified: Sequence[Claim]) -> None:
    """Lead the ids of published beliefs to the claims that now state their facts. The caller holds the publish lock."""
    try:
        published = fetch(home, "SELECT claim_id FROM claims WHERE belief_id IS NOT NULL")["claim_id"].to_pylist()
    except LumenError:
        return
    if not (gone := set(published) - {claim.claim_id for claim in verified}):
        return
    new = _by_message(verified)
    former = _published(home, "claim_id", sorted(gone))
    for key, successor_key in ReplacedKeys(home).successors({claim.message_key for claim in former}).items():
        new[key] += new[successor_key]
    successors = {
        old.claim_id: successor.claim_id
        for old in former
        if (successor := next((claim for claim in new[old.message_key] if same_fact(old, claim)), None))
    }
    carry_belief_ids(home, successors)


def _merged(new: Sequence[Claim], old: Sequence[Claim], anchors: set[Anchor]) -> list[Claim]:
    """Merge one message's new and saved claims. A neighbour returns if the extractor has joined it to a ruled claim."""
    ruled = [claim for claim in old if Anchor.of(claim) in anchors]
    beside = [claim for claim in old if Anchor.of(claim) not in anchors]
    known, present = set(map(Anchor.of, old)), set(map(Anchor.of, new))
    changed = [claim for claim in new if Anchor.of(claim) not in known and Anchor.of(claim) not in anchors]
    replaced = [claim for claim in changed if any(same_fact(each, claim, old) for each in ruled)]
    merged = {claim.claim_id: claim for claim in new if claim not in replaced}
    for claim in ruled:
        if Anchor.of(claim) not in present:
            # Claims are compared within a subject, so it takes the one that later claims on the matter will have.
            subject = next((each.subject for each in replaced if same_fact(claim, each, old)), claim.subject)
            merged[claim.claim_id] = replace(claim, subject=subject)
    for claim in beside:
        is_lost = any(same_fact(claim, each, old) for each in replaced)
        if is_lost and not any(same_fact(claim, each, old) for each in merged.values()):
            merged.setdefault(claim.claim_id, claim)
    return list(merged.values())


def _is_ruled(claim: Claim, anchors: set[Anchor]) -> bool:
    """Return True if a decision names this very statement, or the claim stands in for one that is lost."""
    return claim.statement == _as_said(claim.speaker, claim.quote) or Anchor.of(claim) in anchors


def _is_held(
    anchors: Sequence[Anchor], claims: Mapping[str, Sequence[Claim]], said: Mapping[str, Message], verify: Verify
) -> bool:
    """Return True if the belief has a claim that is sure to be verified."""
    keys = sorted({anchor.message_key for anchor in anchors} & said.keys())
    near = (claim for key in keys for claim in claims[key])
    found = ClaimFinder(near, {key: said[key].text for key in keys}).find(anchors)
    return any(_is_ruled(claim, set(anchors)) for claim in found) or bool(found and verify(found))


def _from_quote(anchor: Anchor, message: Message, user: str) -> Claim | None:
    """Make a claim of the speaker's own words, for when the statement that the user ruled on is lost."""
    source, speaker = quote_fields(message, anchor.quote_start, anchor.quote_end), message.voice(user)
    if content_hash(quote := source["quote"]) != anchor.quote_hash:
        return None
    return Claim(
        claim_id=content_hash(message.message_key, anchor.quote_start, anchor.quote_end, quote),
        subject=speaker,
        statement=_as_said(speaker, quote),
        kind="factual",
        frame="situation",
        speaker=speaker,
        **source,
    )


def _holds_secret(claim: Claim) -> bool:
    return remove_secrets([claim.quote, claim.statement]) != [claim.quote, claim.statement]


def _as_said(speaker: str, quote: str) -> str:
    return f"From a conversation with {speaker}: “{' '.join(quote.split())}”"


def _anchors_of(decisions: Iterable[Decision]) -> set[Anchor]:
    return {anchor for decision in decisions for anchors in decision.anchors.values() for anchor in anchors}


def _by_message(claims: Iterable[Claim]) -> defaultdict[str, list[Claim]]:
    found = defaultdict(list)
    for claim in claims:
        found[claim.message_key].append(claim)
    return found


def _published(home: Home, column: str, values: Sequence[str]) -> dict[Claim, bool]:
    """Return the published claims with these values, and whether each is verified. A damaged store has none."""
    try:
        table = fetch(home, f"FROM claims WHERE {column} IN (SELECT unnest(?::VARCHAR[]))", [list(values)])
    except LumenError:
        return {}
    rows = zip(from_arrow(Claim, table), table["belief_id"].to_pylist(), strict=True)
    return {claim.as_written(): belief_id is not None for claim, belief_id in rows}


def _path(home: Home) -> Path:
    return home.history / "ruled_claims.parquet"
