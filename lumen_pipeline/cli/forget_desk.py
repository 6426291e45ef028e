"""Show, ask, forget, and derive the rest again."""

import json
import sys
from dataclasses import replace
from functools import partial

from lumen_pipeline.cli.forget_preview import GOING, describe, preview
from lumen_pipeline.cli.topic_reports import read_catalogue
from lumen_pipeline.core.progress import note, warn
from lumen_pipeline.core.times import utc_now
from lumen_pipeline.errors import LumenError
from lumen_pipeline.maintenance.forget.finish import finish_forgetting
from lumen_pipeline.maintenance.forget.plan import make_plan
from lumen_pipeline.maintenance.forget.targets import NotFound, Request
from lumen_pipeline.maintenance.lock import run_lock
from lumen_pipeline.maintenance.redacting import scrub_secrets
from lumen_pipeline.sources.observations import pending_observations
from lumen_pipeline.sources.scan import merge_observations
from lumen_pipeline.steps.ruled_claims import save_ruled_claims
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.layout import discard_dagster_logs
from lumen_pipeline.store.screen import Screen, describe_withheld
from lumen_pipeline.store.tombstones import Tombstones


def forget_named(home: Home, request: Request, yes: bool, dry_run: bool, as_json: bool) -> None:
    tombstones = Tombstones(home)
    if not dry_run and (tombstones.pending() or (tombstones.all() and not home.database.exists())):
        _refresh(home)
    if request.matching and pending_observations(home):
        # They may hold the words too, and would be read only after the forget.
        with run_lock(home):
            for warning in describe_withheld(merge_observations(home, partial(scrub_secrets, home)).withheld):
                warn(warning)
    request = replace(request, topics=[read_catalogue(home).find(name).topic_id for name in request.topics])
    try:
        agreed = preview(make_plan(home, request, utc_now()), home.zone()) if dry_run or not yes else None
        if agreed and dry_run:
            print(json.dumps(agreed, indent=2) if as_json else "\n".join(describe(agreed, whole=True)))
            return
        if agreed:
            note("\n".join(describe(agreed)))
            _ask()
        counts = _forget(home, request, agreed)
    except NotFound:
        # Asking again, as a script does after a crash, is no mistake.
        if not all(Screen(tombstones.all()).names(*name) for name in request.names):
            raise
        counts = dict.fromkeys(GOING, 0)
    # Counts only, as this may end up in a log.
    listed = ", ".join(f"{name} {count:,}" for name, count in counts.items() if count)
    print(json.dumps(counts, indent=2) if as_json else f"Forgotten: {listed or 'nothing more of it was left'}.")


def _forget(home: Home, request: Request, agreed: object) -> dict[str, int]:
    """The lock is not held while the user reads, so a run may have come in between."""
    with run_lock(home):
        plan = make_plan(home, request, utc_now())
        going = preview(plan, home.zone())
        if agreed not in (None, going):
            raise LumenError("the memory changed while you were reading, so nothing was forgotten: ask again")
        save_ruled_claims(home)  # from the store, which is replaced
        finish_forgetting(home, new=plan.tombstone)
        discard_dagster_logs(home)
        note("It is gone from the home. Your sources, older backups and other copies still hold it.")
        if plan.similar and not agreed:
            keys = " ".join(message.message_key for message in plan.similar[:5])
            note(f"Messages that say something similar, and stay: {len(plan.similar):,}. The closest: {keys}")
        _refresh(home)
    return {name: len(going[name]) for name in GOING}


def _ask() -> None:
    print("Forget all this? It cannot be undone. [y/N] ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline()
    if answer.strip().lower() not in ("y", "yes"):
        raise LumenError("nothing was forgotten" + ("" if answer else ": nobody answered, and --yes was not given"))


def _refresh(home: Home) -> None:
    from lumen_pipeline.cli.refresh import refresh  # Dagster takes seconds to import

    refresh(home, "the forgetting")
