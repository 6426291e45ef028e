"""The LLMs of one run or command: every task goes through here, under one cap and into one log."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, cast

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.progress import counting
from lumen_pipeline.core.rows.runs import LlmFailure
from lumen_pipeline.core.settings.llm import OUTSIDE_RUNS, ROUTES, BackendName, LlmSettings, Route, Routes
from lumen_pipeline.core.times import utc_now
from lumen_pipeline.errors import LumenError
from lumen_pipeline.models.cache import ResultCache
from lumen_pipeline.models.llm.backend import Backend, BackendInfo, BackendStopped, BatchesRefused, backend_info
from lumen_pipeline.models.llm.calls import pack
from lumen_pipeline.models.llm.dispatch import BatchRunner, CallQueue, call_directly
from lumen_pipeline.models.llm.task import Answer, Item, Line, Task
from lumen_pipeline.models.llm.usage import Accounting, Budget, UsageEstimate, UsageLog


@dataclass
class UsageSummary:
    """The counts, cost and warnings of the calls in one `Llm.tally` block."""

    figures: dict[str, float] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


class Llm:
    def __init__(
        self,
        settings: LlmSettings,
        results: ResultCache,
        log: UsageLog,
        root: Path,
        may_call: bool = True,
    ) -> None:
        """Without `may_call` it gives cached answers only, and adds up in `unasked` what the rest would take."""
        self.settings = settings
        self.may_call = may_call
        self.accounts = Accounting(results, log, Budget(settings.max_cost, settings.max_calls))
        self.warnings: list[str] = []
        """These hold counts and causes, never text."""
        self.unasked: dict[Route, UsageEstimate] = defaultdict(UsageEstimate)
        self._root = root
        self._backends: dict[BackendName, Backend] = {}
        self._stopped: dict[BackendName, str] = {}

    def through(self, backend: BackendName) -> "Llm":
        """Return a session with the same cap, log and warnings that sends every task to one back end, unbatched."""
        other = copy(self)
        direct = self.settings.anthropic.model_copy(update={"batch_from": 0})
        other.settings = self.settings.model_copy(update={"backend": backend, "tasks": Routes(), "anthropic": direct})
        return other

    def serves(self, route: Route) -> bool:
        """Return True if the settings give this route a back end."""
        return self.settings.backend_for(route) != "none"

    def terms(self, route: Route) -> BackendInfo:
        if not self.serves(route):
            raise LumenError("this needs an LLM: give --llm, or set llm.backend in lumen.toml")
        info = backend_info(self.settings.backend_for(route), self.settings)
        return replace(info, batch_from=0) if route in OUTSIDE_RUNS else info  # someone is waiting

    def version(self, task: Task[Any]) -> str:
        """Return a hash of all that decides an answer, besides its item."""
        info = self.terms(task.route)
        return content_hash(info.backend, info.name, task.version)

    @contextmanager
    def tally(self, run_id: str | None) -> Iterator[UsageSummary]:
        """Log the block's calls under this run. What it yields is filled in when the block ends."""
        accounts, tally = self.accounts, UsageSummary()
        accounts.run_id = run_id
        counts, cost, warned = accounts.counts.copy(), accounts.cost, len(self.warnings)
        yield tally
        tally.figures |= accounts.counts - counts
        if "calls" in tally.figures:
            tally.figures["cost"] = round(accounts.cost - cost, 6)
        tally.warnings += self.warnings[warned:]

    def check(self) -> None:
        """Raise now if a run would lack a key, a package or a file."""
        for route in ROUTES:
            if self.may_call and route not in OUTSIDE_RUNS and self.serves(route):
                self._backend(self.terms(route).backend)

    def ask(self, task: Task[Answer], question: Line, origins: Sequence[str] = ()) -> Answer:
        """Return one answer, or raise an error that says why not. `origins` are the messages that it quotes."""
        (answer,) = self.answers(task, [Item(question, tuple(origins))])
        if answer is None:
            reason = self._stopped.get(self.terms(task.route).backend) or "".join(self.warnings[-1:])
            raise LumenError(f"the LLM gave no answer: {reason or 'it may not be called'}")
        return answer

    def answers(self, task: Task[Answer], items: Sequence[Item]) -> list[Answer | None]:
        """Ask about the items that have no cached answer. None marks one that has to wait for a later run."""
        keys = self._keys(task, items)
        results = self.accounts.results
        kept = results.lookup(keys)
        missing = {key: item for key, item in zip(keys, items, strict=True) if key not in kept}
        if self.may_call:
            if missing:
                self._ask_about(task, missing)
                kept |= results.lookup(list(missing))
                self.accounts.counts["items_waiting"] += len(missing.keys() - kept.keys())
            # Equal words in another message share an answer, which must be forgotten with either.
            results.link([(key, item.origins) for key, item in zip(keys, items, strict=True) if key in kept])
        else:
            info = self.terms(task.route)
            for call in pack(task, missing, info.context_tokens, info.thinking_tokens):
                self.unasked[task.route] += UsageEstimate(len(call.items), 1, call.input_tokens, call.answer_tokens)
        return [task.answer.model_validate_json(kept[key]) if key in kept else None for key in keys]

    def kept(self, task: Task[Answer], items: Sequence[Item]) -> list[Answer | None]:
        """Return the cached answers, and None for the rest. Makes no call."""
        keys = self._keys(task, items)
        kept = self.accounts.results.lookup(keys)
        return [task.answer.model_validate_json(kept[key]) if key in kept else None for key in keys]

    def _keys(self, task: Task[Any], items: Sequence[Item]) -> list[str]:
        version = self.version(task)
        return [content_hash(version, item.content, length=32) for item in items]

    def _ask_about(self, task: Task[Any], missing: Mapping[str, Item]) -> None:
        info = self.terms(task.route)
        queue = self._run_calls(task, info, missing)
        failed = dict(queue.failed)
        for key, why in queue.failed.items():
            if why.outcome != "unprocessed" and not queue.has_given_up and self._ask_in_parts(task, key, missing[key]):
                del failed[key]
        about = (self.accounts.run_id, utc_now(), task.name, info.name)
        self.accounts.log.append(
            [LlmFailure(key, *about, why.outcome, missing[key].origins) for key, why in failed.items()]
        )
        self.accounts.counts["items_failed"] += len(failed)
        if failed:
            causes = Counter(f"{why.outcome} {why.detail}".strip() for why in failed.values())
            self.warnings.append(
                f"{info.name} failed to {task.name} {len(failed):,} of {len(missing):,} items ({', '.join(causes)})"
                + (", and was not asked about the rest" if queue.has_given_up and queue.pending else "")
                + ". The table llm_failures lists them, and the next run asks again"
            )

    def _run_calls(self, task: Task[Any], info: BackendInfo, missing: Mapping[str, Item]) -> CallQueue:
        with counting(task.activity, len(missing)) as advance:
            queue = CallQueue(task, info, self.accounts, advance)
            if info.backend in self._stopped:
                return queue
            try:
                in_batches = self._batches.resume(queue, missing) if info.backend == "anthropic" else set()
                # What has failed before goes last, so that it never holds up the rest.
                failures = self.accounts.log.failures()
                for has_failed in (False, True):
                    chosen = {k: v for k, v in missing.items() if k not in in_batches and (k in failures) == has_failed}
                    queue.pending += pack(task, chosen, info.context_tokens, info.thinking_tokens)
                if info.backend == "anthropic":
                    self._send_batches(queue)
                call_directly(queue, self._backend(info.backend))
            except BackendStopped as stop:
                self._stopped[info.backend] = str(stop)
                self.warnings.append(
                    f"The {info.backend} back end stopped before its work was done: {stop}. What it has done is "
                    "published, and the built-in models stand in for the rest. Run the same command again to go on"
                )
        return queue

    def _send_batches(self, queue: CallQueue) -> None:
        try:
            self._batches.send(queue)
        except BatchesRefused as refusal:
            self.warnings.append(
                f"{refusal}, so the calls are made one by one, at the full price. If it never takes one, set "
                "llm.anthropic.batch_from = 0"
            )

    def _ask_in_parts(self, task: Task[Any], key: str, item: Item) -> bool:
        """Answer an item that failed alone by asking about its parts."""
        parts = task.divide(item) if task.divide else ()
        if not parts or not task.join:
            return False
        keys = self._keys(task, parts)
        kept = self.accounts.results.lookup(keys)
        self._run_calls(task, self.terms(task.route), {k: v for k, v in zip(keys, parts, strict=True) if k not in kept})
        answers = [answer for answer in self.kept(task, parts) if answer is not None]
        if len(answers) < len(parts):
            return False
        self.accounts.results.keep({key: task.join(answers).model_dump_json().encode()}, {key: item.origins})
        return True

    def _backend(self, name: BackendName) -> Backend:
        if name not in self._backends:
            self._backends[name] = open_backend(name, self.settings, self._root)
        return self._backends[name]

    @cached_property
    def _batches(self) -> BatchRunner:
        return BatchRunner(cast(Any, self._backend("anthropic")), self.settings.anthropic.batch_wait_minutes)


def open_backend(name: BackendName, settings: LlmSettings, root: Path) -> Backend:
    """Return a back end, without calling or loading its model. A relative path in the settings starts at `root`."""
    if name == "anthropic":
        from lumen_pipeline.models.llm.claude import Claude

        return Claude(settings.anthropic)
    if name == "local":
        from lumen_pipeline.models.llm.local import LocalModel

        return LocalModel(settings.local, root)
    from lumen_pipeline.models.llm.server import Server

    return Server(settings.openai_compatible)
