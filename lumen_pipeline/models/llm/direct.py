"""Make a task's calls, a few at a time."""

from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from threading import Thread
from uuid import uuid4

from lumen_pipeline.errors import LumenError
from lumen_pipeline.models.llm.backend import Backend, Reply, Stopped
from lumen_pipeline.models.llm.calls import Call
from lumen_pipeline.models.llm.work import Work


def call_directly(work: Work, backend: Backend) -> None:
    """Once something says stop, no call starts, but those under way are paid for and so are heard out."""
    under_way: dict[Future[Reply], Call] = {}
    stop: Exception | None = None
    while True:
        # The first call goes alone: it fills the prompt cache, and shows up a wrong key or model.
        width = work.terms.concurrency if work.answered else 1
        while not (stop or work.is_hopeless) and len(under_way) < width and (call := work.take()):
            under_way[_start(backend.complete, call, threaded=work.terms.backend != "local")] = call
        if not under_way:
            break
        for future in wait(under_way, return_when=FIRST_COMPLETED).done:
            try:
                _finish(work, under_way.pop(future), future)
            except (Stopped, LumenError) as error:
                stop = stop or error
    if stop:
        raise stop
    if work.queue and not work.is_hopeless:
        raise Stopped(work.accounts.budget.why_exhausted)


def _finish(work: Work, call: Call, future: Future[Reply]) -> None:
    worst, cost = work.terms.worst_cost(call), 0.0
    try:
        reply = future.result()
        # The provider may have finished, and billed, a call whose reply never came.
        cost = worst if reply.outcome == "timeout" else work.terms.cost(reply)
    finally:
        work.accounts.budget.settle(worst, cost)
    work.receive(uuid4().hex, call, reply, call.numbers, batched=False)


def _start(complete: Callable[[Call], Reply], call: Call, threaded: bool) -> Future[Reply]:
    """Not a thread pool, which would make Ctrl-C wait for minutes. llama.cpp must not outlive the main thread."""
    future: Future[Reply] = Future()

    def run() -> None:
        try:
            future.set_result(complete(call))
        except Exception as error:  # noqa: BLE001 - raised again by whoever reads the future
            future.set_exception(error)

    if threaded:
        Thread(target=run, daemon=True).start()
    else:
        run()
    return future
