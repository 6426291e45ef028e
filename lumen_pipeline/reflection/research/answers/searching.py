"""Add what the web says to an answer from the memory."""

from dataclasses import replace

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.models.llm.session import Llm
from lumen_pipeline.reflection.research.answers.asking import Answer, Asked, FromWeb
from lumen_pipeline.store.home import Home


def with_web(answer: Answer, asked: Asked, home: Home, llm: Llm, forced: bool | None) -> Answer:
    """Nothing is stored but the hour's cache. Unless it is `forced`, only a question left open is searched for."""
    settings = home.settings()
    if forced is False or not settings.search.is_on:
        return answer

    from lumen_pipeline.models.suite import Models
    from lumen_pipeline.reflection.research.remembering import best_of
    from lumen_pipeline.reflection.research.research import research, standing
    from lumen_pipeline.reflection.research.web.search import Web
    from lumen_pipeline.reflection.tiers import Tiers

    if not forced:
        # With no LLM the sources are only what comes nearest.
        remembered = None if answer.text else best_of(asked.question, answer.sources, asked.asker)
        if answer.text or (remembered and remembered.answers):
            return answer
    tiers = Tiers(llm, {"frontier": llm.settings.backend_for("ask")} if llm.serves("ask") else {})
    reader = Models(settings.models, llm.accounts.results).verifier
    found = research(content_hash(asked.question), asked.question, Web(home), reader, tiers)
    if found.outcome == "withheld" and not forced:
        return answer
    return replace(answer, web=FromWeb(found.outcome, found.query, tuple(standing(found.findings)), found.problems))
