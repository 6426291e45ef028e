"""Make the index from messages and verified claims. The user's decisions play no part, so they never outdate it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lumen_pipeline.models.embedder import Embedder
from lumen_pipeline.query.recall.index import NO_SPEAKER, ROLES, TRAITS, Floats, Index, rarity, sketch
from lumen_pipeline.query.recall.passages import lead_in, passage_spans
from lumen_pipeline.query.recall.terms import stem, words_of
from lumen_pipeline.rows.claims import Claim
from lumen_pipeline.rows.evidence import Message

SATURATION, LENGTH_PENALTY = 0.5, 0.4  # BM25's k1 and b: a chat turn seldom repeats its subject
COMMON_TERMS = 16_000

FIRST_PERSON = re.compile(r"\b(?:i|me|my|we|our)\b", re.IGNORECASE)
TIME_WORDS = re.compile(
    r"\b(?:yesterday|today|tonight|tomorrow|ago|recently|since|(?:19|20)\d\d|(?:mon|tues|wednes|thurs|fri|satur|sun)days?"
    r"|(?:last|this|next|in) (?:night|week|weekend|month|year|spring|summer|autumn|fall|winter|january|february|march"
    r"|april|may|june|july|august|september|october|november|december)|for \w+ (?:week|month|year)s?)\b",
    re.IGNORECASE,
)
UNRELATED = (
    ("The kettle is broken.", "Parliament voted on the treaty.", "She plays left wing.", "Sort the list in place."),
    ("kettle", "treaty", "orbit", "violin", "borrow", "purple"),
)


@dataclass(frozen=True, slots=True)
class _Entry:
    owner: int
    claim_id: str
    span: tuple[int, int]
    text: str
    origins: tuple[str, ...]


def build_index(messages: Sequence[Message], claims: Mapping[Claim, str], user: str, embedder: Embedder) -> Index:
    """There must be a message. `claims` gives the text whose vector stands for each."""
    messages = sorted(messages, key=lambda message: (message.conversation_key, message.position))
    made: dict[str, list[Claim]] = defaultdict(list)
    for claim in sorted(claims, key=lambda claim: claim.order):
        made[claim.message_key].append(claim)
    entries = list(_entries(messages, made, claims))
    vectors = embedder.embed([entry.text for entry in entries], [entry.origins for entry in entries])
    scales, centre = np.maximum(np.abs(vectors).max(axis=1), 1e-9) / 127, vectors.mean(axis=0)
    voices = [message.voice(user) if message.role == "user" else "" for message in messages]
    speakers = {name: number for number, name in enumerate(sorted({*voices} - {""}))}
    keywords, rare = _keywords(messages, made, embedder)
    traits = {
        "personal": [min(len(FIRST_PERSON.findall(message.text)), 2) / 2 for message in messages],
        "asks": ["?" in message.text for message in messages],
        "opens": [message.position < 2 for message in messages],
        "rare": rare,
        "dated": [bool(TIME_WORDS.search(message.text)) for message in messages],
        "believed": [bool(made[message.message_key]) for message in messages],
    }
    return Index(
        model=embedder.name,
        chance=[_mean_cosine(embedder.embed(texts, [()] * len(texts))) for texts in UNRELATED],
        user=user,
        speakers=list(speakers),
        message_keys=[message.message_key for message in messages],
        conversation=np.unique([m.conversation_key for m in messages], return_inverse=True)[1].astype(np.int32),
        said_at=np.array([message.said_at for message in messages], "datetime64[us]"),
        speaker=np.array([speakers.get(voice, NO_SPEAKER) for voice in voices], np.int32),
        role=np.array([ROLES.index(message.role) for message in messages], np.int32),
        traits=np.array([traits[name] for name in TRAITS], np.float32),
        owner=np.array([entry.owner for entry in entries], np.int32),
        claim_ids=[entry.claim_id for entry in entries],
        spans=np.array([entry.span for entry in entries], np.int32),
        vectors=np.rint(vectors / scales[:, None]).astype(np.int8),
        scales=scales,
        centre=centre,
        sketches=sketch(vectors, centre),
        **keywords,
    )


def _entries(
    messages: Sequence[Message], made: Mapping[str, list[Claim]], texts: Mapping[Claim, str]
) -> Iterator[_Entry]:
    for number, message in enumerate(messages):
        own, before = (message.message_key,), messages[number - 1]
        answers = number > 0 and before.conversation_key == message.conversation_key and message.role == "user"
        for place, (start, end) in enumerate(passage_spans(message)):
            lead = lead_in(before.text) if answers and not place else ""
            text = f"{lead} {message.text[start:end].strip()}".strip()
            yield _Entry(number, "", (start, end), text, (*own, before.message_key) if lead else own)
        for claim in made[message.message_key]:
            yield _Entry(number, claim.claim_id, (claim.quote_start, claim.quote_end), texts[claim], own)


def _keywords(
    messages: Sequence[Message], made: Mapping[str, list[Claim]], embedder: Embedder
) -> tuple[dict[str, Any], Floats]:
    """The index's keyword fields, and how rare each message's terms are, from 0 to 1."""
    seen: dict[str, int] = {}
    found: list[Any] = []
    spelled: dict[str, tuple[str, str]] = {}
    spoken: Counter[str] = Counter()
    for number, message in enumerate(messages):
        words = words_of(message.text)
        counts = Counter(map(stem, words))
        # A claim spells out the pronouns and dates of its message, and a title names its conversation.
        extra = [claim.statement for claim in made[message.message_key]]
        extra.append(message.title or "" if message.position == 0 else "")
        counts |= dict.fromkeys(map(stem, words_of(" ".join(extra))), 1)
        rows = [(seen.setdefault(term, len(seen)), number, count) for term, count in counts.items()]
        found.append(np.array(rows, np.int32).reshape(-1, 3))
        for word in words:
            if len(word) > 2 and word.isalpha():
                spelled.setdefault(stem(word), (word, message.message_key))
                spoken[stem(word)] += message.role != "assistant"
    terms = sorted(seen)
    places = np.argsort([seen[term] for term in terms])
    term, posting, times = np.concatenate(found).T
    term = places[term]
    order, holders = np.lexsort((posting, term)), np.bincount(term, minlength=len(terms))
    lengths = np.bincount(posting, times, len(messages))
    damping = SATURATION * (1 - LENGTH_PENALTY + LENGTH_PENALTY * lengths / max(lengths.mean(), 1))
    common = sorted(spoken, key=lambda each: (-spoken[each], each))[:COMMON_TERMS]
    # One message is origin enough for a word: forgetting it drops the vector, which any other brings back.
    vectors = embedder.embed([spelled[each][0] for each in common], [spelled[each][1:] for each in common])
    keywords = {
        "terms": terms,
        "offsets": np.concatenate([[0], holders.cumsum()]).astype(np.int32),
        "postings": posting[order],
        "strengths": (times * (SATURATION + 1) / (times + damping[posting]))[order].astype(np.float32),
        "common_terms": places[[seen[each] for each in common]].astype(np.int32),
        "term_vectors": vectors.astype(np.float16),
    }
    total = np.bincount(posting, rarity(holders, len(messages))[term], len(messages)) / rarity(1, len(messages))
    return keywords, total / np.maximum(np.bincount(posting, minlength=len(messages)), 1)


def _mean_cosine(vectors: Floats) -> float:
    return float((vectors @ vectors.T)[np.triu_indices(len(vectors), 1)].mean())
