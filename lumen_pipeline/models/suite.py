"""The models of one home. None is loaded until it has something new to read."""

from functools import partial
from pathlib import Path

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.settings.sections import ModelSettings
from lumen_pipeline.models.cache import ResultCache
from lumen_pipeline.models.classifier import PairClassifier
from lumen_pipeline.models.embedder import Embedder
from lumen_pipeline.models.memory import Unloadable
from lumen_pipeline.models.screen import Screen
from lumen_pipeline.models.sections import SENTENCE_ENCODER
from lumen_pipeline.models.tagger import DECODER_VERSION, Tagger
from lumen_pipeline.models.weights import Weights
from lumen_pipeline.models.writer import Writer


class Models:
    def __init__(self, settings: ModelSettings, results: ResultCache, folder: Path = Weights.folder) -> None:
        """`folder` holds the trained weights."""
        self.results = results
        self.embedder = Embedder(settings.embedding, results)
        is_same = settings.embedding == SENTENCE_ENCODER
        self.sentence_encoder = self.embedder if is_same else Embedder(SENTENCE_ENCODER, results)
        self.screen = Screen(Weights("screen", folder), results)
        self.tagger = Tagger(Weights("tagger", folder), results)
        self.pairs = PairClassifier(Weights("pairs", folder), results, "Comparing claims")
        self.verifier = PairClassifier(Weights("support", folder), results, "Checking claims against their sources")
        make_room = partial(_unload_encoders, self.screen, self.tagger, self.pairs, self.verifier)
        self.writer = Writer(Weights("writer", folder), results, make_room)

    @property
    def version(self) -> str:
        """A hash that changes with the shipped weights and their thresholds."""
        shipped = [model.weights for model in (self.screen, self.tagger, self.writer, self.pairs, self.verifier)]
        return content_hash(DECODER_VERSION, [(weights.version, weights.card) for weights in shipped])


def _unload_encoders(*models: Unloadable) -> None:
    """Free these models, and the pretrained encoder that they share."""
    from lumen_pipeline.models.encoder import unload_pretrained

    for model in models:
        model.unload()
    unload_pretrained()
