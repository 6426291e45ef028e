"""Train the verifier: on labelled statements, on corrupted copies of them, and on the writer's own mistakes."""

import random
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import get_args

from lumen_pipeline.claims.extraction import Candidate, claim_of
from lumen_pipeline.claims.statements import spoken_name, stands_alone
from lumen_pipeline.claims.tagging import TaggedPassage
from lumen_pipeline.claims.third_person import to_third_person
from lumen_pipeline.claims.verification import premise_for, write_premise
from lumen_pipeline.core.rows.claims import Verdict
from lumen_pipeline.models.tagger import Span, Tags
from lumen_pipeline.models.weights import Weights
from training.augmentation import retyped
from training.conversations import CLAUSE, NAMES, Example, examples_of, read_conversations
from training.fitting import Decision, Pair, read_pairs, split, train_classifier
from training.markup import SPEAKER, Conversation
from training.tagger import FRAME_CODES, KIND_CODES

VERDICTS = get_args(Verdict)
# The certainty decides what is believed. This threshold only takes out what the verifier is sure is wrong.
VERIFIED = {"verified": Decision(("verified",), 3)}
SAMPLED = {"chats": 0.5, "public": 0.4, "conversations": 0.05, "spans": 0.06}
LABELLED = 0.45  # the share of the labelled statements that an epoch samples
CORRUPTED, JUNK = 0.35, 0.4  # the probabilities that a passage adds an example of each kind
JUNK_VERDICTS = {"material": "misattributed", "invention": "unsupported", "task": "overstated"}
OWNER = re.compile(rf"{SPEAKER}'s [a-z]+(?: [A-Z][a-z]+)?(?= (?:is|was|has|had|[a-z]+(?:s|ed)) )")
RELATION = re.compile(rf"(?:{SPEAKER}'s|their) [a-z]+ (?=[A-Z][a-z]+)")
DOUBT = re.compile(r" (?:probably|maybe|possibly|not|never|no longer)(?= )|n't\b")
NAMING = re.compile(r"(?<=\w )(?:(?:[Tt]he|their|my) [a-z]{4,}|[A-Z][a-z]{2,})\b(?!['-])")


def train_verifier(weights: Weights, public: Path, epochs: int = 2) -> None:
    train, held_out = split([Pair(each.label, _premise(each.first), each.second) for each in read_pairs("support")])
    folders = read_conversations(public, held_out=False)
    held_out += _sample(read_conversations(public, held_out=True))
    sampled = [random.sample(train, int(LABELLED * len(train))) + _sample(folders) for _ in range(epochs)]
    train_classifier(weights, VERDICTS, sampled, held_out, VERIFIED)


def _sample(folders: Mapping[str, Sequence[Conversation]]) -> list[Pair]:
    sampled = (each for folder, share in SAMPLED.items() for each in folders[folder] if random.random() < share)
    return [pair for each in sampled for example in examples_of(retyped(each)) for pair in _pairs(example)]


def _premise(source: str) -> str:
    return write_premise(turn.partition(": ")[::2] for turn in source.split(" // "))


def _pairs(example: Example) -> Iterator[Pair]:
    name = random.choice(NAMES)
    if claims := [span for span in example.spans if span.statement.endswith(".")]:
        true = random.choice(claims)
        span = Span(true.start, true.end, FRAME_CODES[true.code[0]], KIND_CODES[true.code[1]], False, 1)
        yield _pair("verified", example, span, true.statement, name)
        if RELATION.search(true.statement):  # a statement that names someone without their relation is true too
            yield _pair("verified", example, span, RELATION.sub("", true.statement), name)
        if random.random() < CORRUPTED and (corruptions := list(_corruptions(true.statement, example))):
            verdict, statement = random.choice(corruptions)
            yield _pair(verdict, example, span, statement, name)
    if random.random() < JUNK and (junk := list(_junk(example))):
        verdict, span, statement = random.choice(junk)
        yield _pair(verdict, example, span, statement, name)


def _corruptions(statement: str, example: Example) -> Iterator[tuple[str, str]]:
    """Yield the statement about the wrong person, without its doubt or negation, or with the wrong thing named."""
    if OWNER.match(statement):
        yield from [("misattributed", OWNER.sub(SPEAKER, statement, count=1))] * 2
    if doubt := DOUBT.search(statement):
        verdict = "unsupported" if "n" in doubt[0][:2] else "overstated"
        yield from [(verdict, DOUBT.sub("", statement, count=1))] * 2
    passage = example.passage
    around = [
        each[0].replace("my ", "their ")
        for each in NAMING.finditer(f"{passage.title} {passage.context} {passage.text}")
    ]
    others = [each for each in around if each.split()[-1].lower()[:4] not in statement.lower()]
    names = list(NAMING.finditer(statement))
    if others and names and SPEAKER not in (name := random.choice(names))[0]:
        yield "unsupported", statement[: name.start()] + random.choice(others) + statement[name.end() :]


def _junk(example: Example) -> Iterator[tuple[str, Span, str]]:
    """Yield the false claims that first-person clauses in pastes, fiction and orders would give."""
    for clause in CLAUSE.finditer(example.passage.text):
        voice = example.turn.voice_at(example.offset + clause.start())
        if voice in JUNK_VERDICTS and re.match(r"(?:I|my|we|our)\b", clause[0], re.IGNORECASE):
            statement = re.sub(r"\byou\b", "the assistant", f"{to_third_person(clause[0], SPEAKER)}.")
            if stands_alone(statement) and example.is_free(*clause.span()):
                yield JUNK_VERDICTS[voice], Span(*clause.span(), "situation", "factual", False, 1), statement


def _pair(verdict: str, example: Example, span: Span, statement: str, name: str) -> Pair:
    turn = example.turn
    project = example.title_name or next((turn.text[start:end] for start, end in turn.names), None)
    reading = TaggedPassage(example.offset, example.passage, Tags((), (), (), None))
    candidate = Candidate(example.source, reading, span, project, name)
    claim = claim_of(candidate, statement.replace(SPEAKER, spoken_name(name)))
    return Pair(verdict, premise_for(claim, example.source, name), claim.statement)
