"""Find the tagger's own mistakes, for the models after it to learn from."""

from collections.abc import Iterator, Mapping, Sequence

from lumen_pipeline.models.encoder import frozen
from lumen_pipeline.models.tagger_decoding import predict
from lumen_pipeline.models.tagger_network import TaggerNetwork
from lumen_pipeline.models.weights import Weights
from training.examples import Example, examples_of
from training.markup import Conversation


def mistaken_spans(tagger: Weights, folders: Mapping[str, Sequence[Conversation]]) -> Iterator[tuple[Example, int, int]]:
    """The spans that it marks, however doubtfully, where the labels have no claim."""
    examples = [example for folder in ("chats", "public") for each in folders[folder] for example in examples_of(each)]
    network = frozen(tagger.load_into(TaggerNetwork()))
    for example, tags in zip(examples, predict(network, [each.passage for each in examples]), strict=True):
        for span in tags.spans:
            is_free = all(true.end <= span.start or span.end <= true.start for true in example.spans)
            if is_free and span.frame != "confirmation":
                yield example, span.start, span.end
