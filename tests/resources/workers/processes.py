"""Real servers and workers, on loopback. Run as a module, this is a `lumen worker` that a test can stop mid-month."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
PASSWORD = "open sesame/@1"


def until(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def program(name):
    """Debian keeps Postgres's programs off the PATH."""
    found = shutil.which(name) or max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), default=None)
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return found


@contextmanager
def redis_server(folder):
    """Yield the address and the process. Every write is recorded in the folder."""
    port = free_port()
    options = ["--bind", "127.0.0.1", "--port", str(port), "--requirepass", PASSWORD, "--appendonly", "yes"]
    with subprocess.Popen([program("redis-server"), *options, "--save", "", "--logfile", "log"], cwd=folder) as server:
        try:
            until(lambda: (folder / "log").exists() and "Ready to accept" in (folder / "log").read_text())
            yield f"redis://127.0.0.1:{port}/0", server
        finally:
            server.kill()


@contextmanager
def postgres_server():
    """Yield the address of a scratch cluster. Postgres refuses to run as root, and pytest's folders are private."""
    user, port = "nobody" if os.geteuid() == 0 else None, free_port()
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(name, *options):
            command = [program(name), "--pgdata", f"{folder}/data", *options]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "--username", "lumen", "--auth", "trust", "--encoding", "UTF8", "--no-locale", "--no-sync")
        run("pg_ctl", "start", "--log", "log", "--options", f"-F -h 127.0.0.1 -p {port} -k ''")
        try:
            yield f"postgresql://lumen:sesame@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "stop", "--mode", "immediate")


class Workers:
    """The workers of one home. They and the test signal to each other with files in `folder`."""

    def __init__(self, home, folder):
        self.home, self.folder, self.started = home, folder, {}

    def start(self, count):
        """Start as many as it takes for `count` to be alive."""
        while len(self.alive()) < count:
            log = self.folder / f"{len(self.started)}.log"
            with log.open("wb") as output:
                command = [sys.executable, "-m", "tests.resources.workers.processes", self.folder, self.home.root]
                worker = subprocess.Popen(command, cwd=ROOT, stdout=output, stderr=output, start_new_session=True)
            self.started[worker] = log
        for worker in self.alive():
            log = self.started[worker]
            until(lambda worker=worker, log=log: "Waiting for months" in log.read_text() or worker.poll() is not None)
            assert worker.poll() is None, log.read_text()

    def alive(self):
        return [worker for worker in self.started if worker.poll() is None]

    def pause_next(self):
        """Have the next worker that takes a month stop once it has read the evidence, before it runs any model."""
        (self.folder / "pause").touch()

    def paused(self):
        """Wait for that, and return the month and the worker."""
        _, month, pid = until(lambda: next(self.folder.glob("paused.*"), None)).name.split(".")
        return month, next(worker for worker in self.started if worker.pid == int(pid))

    def break_month(self, month, how):
        """Have every attempt at the month end in a `crash` or an `error`."""
        (self.folder / f"{how}.{month}").touch()

    def resume(self):
        for pattern in ("pause*", "crash.*", "error.*"):
            for path in self.folder.glob(pattern):
                path.unlink()

    def attempts(self):
        """Return the month and the worker's process id of each attempt since the last call."""
        paths = sorted(self.folder.glob("attempt.*"))
        for path in paths:
            path.unlink()
        return [(month, int(pid)) for _, month, pid, _ in (path.name.split(".") for path in paths)]

    def kill(self, worker):
        os.killpg(worker.pid, signal.SIGKILL)  # with its child
        worker.wait()


def serve(folder, home):
    from lumen_pipeline.cli import main
    from lumen_pipeline.resources import workers

    embed, pid = workers.embed_summaries, os.getpid()

    def embed_when_allowed(summaries, *rest):
        month = f"{summaries[0].said_at:%Y-%m}"
        (folder / f"attempt.{month}.{pid}.{time.monotonic_ns()}").touch()
        if (folder / f"crash.{month}").exists():
            os.kill(os.getpid(), signal.SIGKILL)
        if (folder / f"error.{month}").exists():
            raise ValueError(summaries[0].text)
        with suppress(FileNotFoundError):
            paused = (folder / "pause").rename(folder / f"paused.{month}.{pid}")
            until(lambda: not paused.exists())
        return embed(summaries, *rest)

    workers.embed_summaries = embed_when_allowed
    main(["worker", "--home", home])


if __name__ == "__main__":
    serve(Path(sys.argv[1]), sys.argv[2])
