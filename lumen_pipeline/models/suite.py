"""The models of one home. None is loaded until it has something new to read."""

from lumen_pipeline.ids import digest
from lumen_pipeline.models.cache import ResultCache
from lumen_pipeline.models.classifier import PairClassifier
from lumen_pipeline.models.embedder import Embedder
from lumen_pipeline.models.tagger import DECODER_VERSION, Tagger
from lumen_pipeline.models.weights import Weights
from lumen_pipeline.settings import ModelSettings


class Models:
    def __init__(self, settings: ModelSettings, results: ResultCache) -> None:
        self.results = results
        self.embedder = Embedder(settings.embedding, results)
        self.tagger = Tagger(Weights("tagger"), results)
        self.pairs = PairClassifier(Weights("pairs"), results, "Comparing claims")
        self.reader = PairClassifier(Weights("support"), results, "Checking claims against their sources")

    @property
    def version(self) -> str:
        """Changes with the shipped weights and their thresholds."""
        shipped = [model.weights for model in (self.tagger, self.pairs, self.reader)]
        return digest(DECODER_VERSION, [(weights.version, weights.card) for weights in shipped])
