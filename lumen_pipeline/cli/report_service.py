"""What the served report can ask for. It uses the services of the commands, so every decision is in the journal."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from threading import Lock
from typing import Annotated, Any, Literal

from pydantic import Field

from lumen_pipeline.belief_store import PartialStore
from lumen_pipeline.beliefs.changes import Change
from lumen_pipeline.beliefs.graph import gc_paused
from lumen_pipeline.core.progress import note
from lumen_pipeline.core.text import counted, one_line
from lumen_pipeline.core.times import utc_now
from lumen_pipeline.errors import LumenError
from lumen_pipeline.maintenance.forget.service import (
    COPIES_REMAIN,
    KEPT,
    REMOVED,
    Preview,
    carry_out_forget,
    preview_forget,
)
from lumen_pipeline.maintenance.forget.targets import Request
from lumen_pipeline.maintenance.lock import run_lock
from lumen_pipeline.maintenance.scheduling import LUMEN
from lumen_pipeline.query.changes import decisions
from lumen_pipeline.reflection.questions.service import QuestionService
from lumen_pipeline.reflection.report import read_attention_turns, read_report
from lumen_pipeline.store.home import Home
from lumen_pipeline.synthesis.report import seconds

Ids = Annotated[list[str], Field(min_length=1)]
Reply = dict[str, Any]
"""A change replies with a `message` for the user and, if it can be undone, the call that does so as `undo`."""

RUN_IN_PROGRESS = (
    "a run is in progress in this home, so nothing was forgotten. Try again when it has ended; "
    "other corrections work meanwhile"
)


class RunInProgress(LumenError):
    pass


class ReportService:
    """One home's report. The methods in `CALLS` take the fields of a request, from any thread."""

    CALLS = (
        *("contents", "attention", "rule", "edit", "resolve", "undo", "answer", "dismiss", "reopen"),
        *("plan_forget", "forget", "rebuild_state"),
    )

    def __init__(self, home: Home) -> None:
        self._home = home
        self._one_at_a_time = Lock()
        self._rebuild: subprocess.Popen[bytes] | None = None

    def contents(self, shown: str = "") -> Reply | None:
        """Return the report as of now, or None if the version that is `shown` is still that of the store."""
        store = self._home.database
        version = str(store.stat().st_mtime_ns) if store.exists() else "none"
        if shown == version:
            return None
        served = {"version": version, "decisions": self._decisions()}
        return read_report(self._home, utc_now()) | {"served": served}

    def attention(self, clock: datetime) -> Reply:
        """Return the attention page, which costs as much as the rest and is seldom read."""
        return read_attention_turns(self._home, clock.isoformat())

    def rule(self, verb: Literal["confirm", "dispute", "end"], beliefs: Ids) -> Reply:
        """Say that each belief is right, wrong or no longer true, as `lumen confirm` and `lumen dispute` do."""
        with self._editing() as store:
            store.include(beliefs)
            names = list(dict.fromkeys(map(store.belief_id, beliefs)))
            if any(store.graph.beliefs[name].dispute for name in names):
                raise LumenError("a belief was disputed since this page was loaded, so nothing was changed")
            made = store.decide_each(verb, [Change("confirm" if verb == "confirm" else "dispute", n) for n in names])
        done = {"confirm": "confirmed", "dispute": "marked as wrong", "end": "marked as no longer true"}[verb]
        return _decided(f"{counted(len(made), 'belief')} {done}.", made)

    def edit(self, belief: str, statement: str, changed: bool) -> Reply:
        with self._editing() as store:
            outcome = store.correct(belief, one_line(statement), changed)
        return _decided("Your words have taken its place.", [outcome.decision_id])

    def resolve(self, choice: Literal["first", "second", "changed", "both"], first: str, second: str) -> Reply:
        """Resolve a tension, as `lumen review` does. `first` is the older side."""
        with self._editing() as store:
            if choice == "changed":
                outcome = store.supersede(first, second)
            elif choice == "both":
                outcome = store.reconcile(first, second)
            else:
                outcome = store.prefer(first, second) if choice == "first" else store.prefer(second, first)
        return _decided("The tension is settled.", [outcome.decision_id])

    def undo(self, decisions: Ids) -> Reply:
        with self._editing() as store:
            store.undo_each(decisions)
        return {"message": "Undone."}

    def answer(self, question: str, words: str) -> Reply:
        with self._editing() as store:
            answered = QuestionService(store).answer(question, words)
        if not answered.outcome:
            return {"message": answered.summary}
        return _decided(answered.summary, [answered.outcome.decision_id])

    def dismiss(self, question: str) -> Reply:
        with self._editing() as store:
            QuestionService(store).dismiss(question)
        return {"message": "It will not be asked again.", "undo": ["reopen", {"question": question}]}

    def reopen(self, question: str) -> Reply:
        with self._editing() as store:
            QuestionService(store).reopen(question)
        return {"message": "Undone."}

    def plan_forget(self, beliefs: Ids) -> Reply:
        """Return what forgetting the beliefs would remove, and what it would leave."""
        with self._without_a_run():
            preview = preview_forget(self._home, Request(beliefs=beliefs))
        return {"preview": preview, "removed": list(REMOVED.items()), "kept": list(KEPT.items())}

    def forget(self, beliefs: Ids, preview: Preview) -> Reply:
        """Forget, if the `preview` that the user saw still holds. The rest is derived again in the background."""
        with self._without_a_run(), run_lock(self._home):
            carry_out_forget(self._home, Request(beliefs=beliefs), preview)
            # Dagster needs a main thread. In its own session, it outlasts the Ctrl-C that stops the server.
            self._rebuild = subprocess.Popen(
                [*LUMEN, "run", "--only", "full_synthesis", "--home", str(self._home.root)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                start_new_session=True,
            )
        return {"message": COPIES_REMAIN}

    def rebuild_state(self) -> Reply:
        """Tell whether the rebuild after a forget is still running, and whether it failed."""
        return {"running": self._is_rebuilding(), "failed": bool(self._rebuild and self._rebuild.returncode)}

    def close(self) -> None:
        if self._rebuild and self._is_rebuilding():
            note("Waiting for the rebuild that follows a forget")
            self._rebuild.wait()

    def _is_rebuilding(self) -> bool:
        return self._rebuild is not None and self._rebuild.poll() is None

    @contextmanager
    def _editing(self) -> Iterator[PartialStore]:
        with self._one_at_a_time, gc_paused():
            yield PartialStore(self._home)

    @contextmanager
    def _without_a_run(self) -> Iterator[None]:
        """Hold the run lock, or raise. A run may take hours, so it is not waited for."""
        with self._one_at_a_time:
            try:
                held = self._home.lock("run").acquire(blocking=False)
            except TimeoutError:
                raise RunInProgress(RUN_IN_PROGRESS) from None
            with held:
                yield

    def _decisions(self) -> list[Reply]:
        """Return the decisions that can be undone, newest first."""
        zone = self._home.zone()
        return [
            {
                "id": row["decision_id"],
                "verb": row["verb"],
                "at": seconds(datetime.fromisoformat(row["at"]), zone),
                "targets": [one_line(target["text"] or target["id"]) for target in row["targets"]],
            }
            for row in reversed(decisions(self._home))
        ]


def _decided(message: str, decision_ids: list[str]) -> Reply:
    return {"message": message, "undo": ["undo", {"decisions": decision_ids}]}
