"""Both passes of verification, for the sentences of a page against the facts that they cite."""

import re
from collections.abc import Sequence

from pydantic import BaseModel

from lumen_pipeline.claims.grounding import NAME
from lumen_pipeline.claims.markers import is_hedged, is_negated, numbers
from lumen_pipeline.models.cache import Origins
from lumen_pipeline.models.classifier import PairClassifier
from lumen_pipeline.models.llm.session import Llm
from lumen_pipeline.models.llm.task import Item, Task, read_prompt

ADDRESS = re.compile(r"(?:\w+://|www\.|\w+@)\S*\w")


class Backing(BaseModel):
    backed: bool


CHECK = Task("check", "verify", read_prompt(__package__, "sentences"), Backing, 10, activity="Checking pages")


def check_sentences(
    llm: Llm, reader: PairClassifier, cited: Sequence[tuple[str, list[str]]], origins: Origins
) -> list[bool | None]:
    """Whether each sentence is backed by its facts. None where the LLM has yet to say."""
    grounded = [n for n, (sentence, facts) in enumerate(cited) if _is_grounded(sentence, " ".join(facts))]
    verdicts: list[bool | None]
    if llm.serves("verify"):
        items = [Item({"sentence": cited[n][0], "facts": cited[n][1]}, tuple(origins[n])) for n in grounded]
        verdicts = [answer.backed if answer else None for answer in llm.answers(CHECK, items)]
    else:
        pairs = [(" ".join(cited[n][1]), cited[n][0]) for n in grounded]
        chances = reader.classify(pairs, [origins[n] for n in grounded])
        verdicts = [each["verified"] >= reader.threshold("verified") for each in chances]
    found = dict(zip(grounded, verdicts, strict=True))
    return [found.get(n, False) for n in range(len(cited))]


def _is_grounded(sentence: str, facts: str) -> bool:
    return (
        all(name.casefold() in facts.casefold() for name in (*NAME.findall(sentence), *ADDRESS.findall(sentence)))
        and numbers(sentence) <= numbers(facts)
        and (is_negated(facts) or not is_negated(sentence))
        and (is_hedged(sentence) or not is_hedged(facts))
    )
