"""Who writes the overviews of pages, and who checks them."""

from functools import partial

from lumen_pipeline.core.settings import ModelSettings
from lumen_pipeline.models.cache import ResultCache
from lumen_pipeline.models.llm.session import Llm
from lumen_pipeline.steps.llm import llm_for_run
from lumen_pipeline.store.home import Home
from lumen_pipeline.synthesis.compose import Writer


def overview_writer(llm: Llm) -> Writer | None:
    """The imports are late, because a correction in a home without an LLM should not wait for them."""
    if not llm.serves("write"):
        return None
    from lumen_pipeline.claims.llm.sentences import check_sentences
    from lumen_pipeline.models.suite import Models
    from lumen_pipeline.synthesis.prose import write_overviews

    reader = Models(ModelSettings(), llm.accounts.results).verifier
    return partial(write_overviews, llm, partial(check_sentences, llm, reader))


def kept_overviews(home: Home) -> Writer | None:
    """Calls nothing: a page whose beliefs have changed is plain until the next run."""
    llm = llm_for_run(home, home.settings().llm, ResultCache(home.cache))
    llm.may_call = False
    return overview_writer(llm)
