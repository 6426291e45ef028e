"""Take text out of the search index without a model."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from lumen_pipeline.core.rows.claims import Claim
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.query.recall.index import NO_SPEAKER, Index, Ints, Mask
from lumen_pipeline.query.recall.passages import CHARACTERS
from lumen_pipeline.query.recall.terms import stem, words_of


def reduced_index(
    index: Index,
    before: Sequence[Message],
    after: Sequence[Message],
    claims_before: Sequence[Claim],
    claims_after: Sequence[Claim],
) -> Index | None:
    """The index of the messages and claims that are left. None if no message is.

    A message whose passages were embedded with text that is gone keeps no vector for them, and is found by its words.
    """
    old, new = ({row.message_key: row for row in rows} for rows in (before, after))
    keys = index.message_keys
    stays = np.array([key in new for key in keys], bool)
    if not stays.any():
        return None
    reworded = np.array([key not in new or new[key].text != old[key].text for key in keys], bool)
    # A message's first vector also holds the end of the turn before.
    blank = reworded | (index.turn(reworded.astype(np.float32), -1) > 0)
    claim_ids = {claim.claim_id for claim in claims_after}
    shorn = {claim.message_key for claim in claims_before if claim.claim_id not in claim_ids}
    statements = defaultdict(list)
    for claim in claims_after:
        statements[claim.message_key].append(claim.statement)
    texts = {
        number: " ".join([new[key].text, new[key].title or "", *statements[key]])
        for number, key in enumerate(keys)
        if key in new and (key in shorn or new[key] != old[key])
    }

    numbers = (np.cumsum(stays) - 1).astype(np.int32)
    entries = stays[index.owner] & np.array([not each or each in claim_ids for each in index.claim_ids], bool)
    blanked = blank[index.owner] & ~index.is_claim
    spans = index.spans.copy()
    for entry in np.flatnonzero(entries & ~index.is_claim & reworded[index.owner]):
        spans[entry] = 0, min(len(new[keys[index.owner[entry]]].text), CHARACTERS)
    speaking = np.unique(index.speaker[stays & (index.speaker != NO_SPEAKER)])
    speaker = np.where(index.speaker == NO_SPEAKER, NO_SPEAKER, np.searchsorted(speaking, index.speaker))
    return replace(
        index,
        speakers=[index.speakers[number] for number in speaking],
        message_keys=[key for key in keys if key in new],
        conversation=np.unique(index.conversation[stays], return_inverse=True)[1].astype(np.int32),
        said_at=index.said_at[stays],
        speaker=speaker[stays].astype(np.int32),
        role=index.role[stays],
        traits=index.traits[:, stays],
        owner=numbers[index.owner[entries]],
        claim_ids=[index.claim_ids[entry] for entry in np.flatnonzero(entries)],
        spans=spans[entries],
        vectors=(index.vectors * ~blanked[:, None])[entries],
        scales=index.scales[entries],
        sketches=np.ascontiguousarray((index.sketches * ~blanked)[:, entries]),
        **_keywords(index, stays, numbers, texts),
    )


def _keywords(index: Index, stays: Mask, numbers: Ints, texts: dict[int, str]) -> dict[str, Any]:
    """The keyword fields. A message in `texts` keeps only the terms of that text, and a term that none keeps goes."""
    term = np.repeat(np.arange(len(index.terms)), np.diff(index.offsets))
    kept = stays[index.postings]
    allowed = {number: set(map(stem, words_of(text))) for number, text in texts.items()}
    for place in np.flatnonzero(np.isin(index.postings, list(allowed))):
        kept[place] = index.terms[term[place]] in allowed[int(index.postings[place])]
    holders = np.bincount(term[kept], minlength=len(index.terms))
    used = holders > 0
    common = used[index.common_terms]
    return {
        "terms": [index.terms[number] for number in np.flatnonzero(used)],
        "offsets": np.concatenate([[0], np.cumsum(holders[used])]).astype(np.int32),
        "postings": numbers[index.postings[kept]],
        "strengths": index.strengths[kept],
        "common_terms": (np.cumsum(used) - 1).astype(np.int32)[index.common_terms[common]],
        "term_vectors": index.term_vectors[common],
    }
