"""Find the models' own mistakes, for the models after them to learn from.

`python -m training.mining FILE...` prints what the writer makes of marked-up conversations, as
rows for `data/support`. A row's label is `?`, and its last column is the labelled statement.
"""

import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from lumen_pipeline.claims.extraction import propose
from lumen_pipeline.claims.passages import turns_of
from lumen_pipeline.claims.verification import premise_for
from lumen_pipeline.core.settings.sections import ModelSettings
from lumen_pipeline.models.cache import ResultCache
from lumen_pipeline.models.encoder import TaggerNetwork
from lumen_pipeline.models.suite import Models
from lumen_pipeline.models.tagger import OUTPUT_SIZES, predict
from lumen_pipeline.models.weights import Weights
from training.conversations import NAMES, Example, examples_of, marked_messages
from training.markup import Conversation, blocks, parse_conversation


def mistaken_spans(
    tagger: Weights, folders: Mapping[str, Sequence[Conversation]]
) -> Iterator[tuple[Example, int, int]]:
    """Yield the spans that the tagger marks, however doubtfully, where the labels have no claim."""
    examples = [example for folder in ("chats", "public") for each in folders[folder] for example in examples_of(each)]
    network = TaggerNetwork(OUTPUT_SIZES).load(tagger).merge()
    for example, tags in zip(examples, predict(network, [each.passage for each in examples]), strict=True):
        for span in tags.spans:
            if example.is_free(span.start, span.end) and span.frame != "confirmation":
                yield example, span.start, span.end


def written_rows(conversations: Sequence[Conversation], models: Models) -> Iterator[str]:
    for number, name in enumerate(NAMES):
        messages, marked = marked_messages(conversations[number :: len(NAMES)])
        turns = turns_of(messages)
        for claim in (each.claim for each in propose(messages, marked, models, name)):
            spans = marked[claim.message_key].spans
            told = " ".join(span.statement for span in spans if span.meets(claim.quote_start, claim.quote_end))
            yield "\t".join(["?", premise_for(claim, turns[claim.message_key], name), claim.statement, told or "none"])


def main() -> None:
    conversations = [parse_conversation(block) for path in sys.argv[1:] for block in blocks(Path(path))]
    with tempfile.TemporaryDirectory() as folder:
        print(*written_rows(conversations, Models(ModelSettings(), ResultCache(Path(folder)))), sep="\n")


if __name__ == "__main__":
    main()
