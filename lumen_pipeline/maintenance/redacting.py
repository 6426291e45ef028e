"""Take a secret that is leaving the evidence out of the files that a run would not write again."""

from contextlib import ExitStack

from lumen_pipeline.beliefs.ruled_claims import save_ruled_claims
from lumen_pipeline.maintenance.forget.finish import LOCKS, scrub_durable
from lumen_pipeline.maintenance.forget.loss import Loss, stored_messages
from lumen_pipeline.sources.redaction import Changes
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.layout import REPORT, discard
from lumen_pipeline.store.screen import Screen


def scrub_secrets(home: Home, changes: Changes) -> None:
    """The store stays readable until the run replaces it. The caller holds the run's and the scan's lock."""
    stored, safe = stored_messages(home), {new.message_key: new for _, new in changes}
    staying = [safe.get(row.message_key, row) for row in stored]
    save_ruled_claims(home)
    with ExitStack() as held:
        for name in LOCKS[LOCKS.index("scan") :]:
            held.enter_context(home.lock(name))
        scrub_durable(home, Loss(Screen([]), stored, staying, [], changes, [], []), exported=True)
        discard(home, REPORT)
        discard(home, "cache/web")
