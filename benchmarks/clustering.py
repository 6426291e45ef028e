"""Topic discovery at scale: CLINC150's intents, beside BERTopic's defaults on the same vectors."""

from pathlib import Path

from sklearn.metrics import adjusted_mutual_info_score

from benchmarks.inputs import read_lines
from benchmarks.scoring import Figures
from lumen_pipeline.core.settings.sections import TopicSettings
from lumen_pipeline.models.suite import Models
from lumen_pipeline.topics.cluster import cluster
from lumen_pipeline.topics.themes import theme_vectors


def measure_clinc(folder: Path, models: Models) -> Figures:
    """For both, the texts left outside every topic count as one cluster."""
    try:
        from bertopic import BERTopic
    except ImportError:
        raise SystemExit('The comparison needs BERTopic: pip install ".[bench]"') from None

    rows = read_lines(folder / "val.jsonl")
    texts, intents = [row["text"] for row in rows], [row["intent"] for row in rows]
    vectors = models.embedder.embed(texts, [[] for _ in texts])
    ours = cluster(vectors, texts, theme_vectors(models.embedder), TopicSettings())
    found = {"lumen": ours, "bertopic": BERTopic().fit_transform(texts, vectors)[0]}
    return {f"{name}_ami": round(adjusted_mutual_info_score(intents, labels), 3) for name, labels in found.items()}
