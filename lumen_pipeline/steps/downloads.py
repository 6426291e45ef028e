"""Download the models that a run had no use for, so that later runs and reflection need no network."""

from lumen_pipeline.models.files import DownloadError, model_folder
from lumen_pipeline.models.light import reranker
from lumen_pipeline.models.weights import ENCODER, WRITER

# No setting replaces these, unlike the embedding model, which every run uses.
FIXED_MODELS = (reranker.MODEL, ENCODER, WRITER)


def download_remaining_models() -> list[str]:
    """Return a warning if a download fails. With all models on disk, the network is not touched."""
    try:
        for name in FIXED_MODELS:
            model_folder(name)
    except DownloadError as error:
        return [f"{error}. This run did not need it, but reflection or a later run may"]
    return []
