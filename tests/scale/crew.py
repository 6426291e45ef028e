"""Real workers that a test can stop in the middle of a month. Run as a module, this is `lumen worker`."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).parents[2]


def until(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return found


class Crew:
    def __init__(self, home, desk):
        self.home, self.desk, self.workers = home, desk, {}

    def hire_up_to(self, size):
        while len(self.alive()) < size:
            log = self.desk / f"{len(self.workers)}.log"
            with log.open("wb") as output:
                command = [sys.executable, "-m", "tests.scale.crew", self.desk, self.home.root]
                worker = subprocess.Popen(command, cwd=ROOT, stdout=output, stderr=output)
            self.workers[worker.pid] = worker, log
        for worker, log in self.alive():
            until(lambda worker=worker, log=log: "Waiting for months" in log.read_text() or worker.poll() is not None)
            assert worker.poll() is None, log.read_text()

    def alive(self):
        return [(worker, log) for worker, log in self.workers.values() if worker.poll() is None]

    def pause_next(self):
        """The next worker to write a month's summaries stops there, with the rest of the month to do."""
        (self.desk / "pause").touch()

    def paused(self):
        """Wait for that, and return the month and the worker."""
        _, month, pid = until(lambda: next(self.desk.glob("paused.*"), None)).name.split(".")
        return month, self.workers[int(pid)][0]

    def resume(self):
        for path in self.desk.glob("pause*"):
            path.unlink()

    def work(self):
        """The asset, month and process id of each write since the last call."""
        paths = list(self.desk.glob("wrote.*"))
        for path in paths:
            path.unlink()
        return {(asset, month, int(pid)) for _, asset, month, pid in (path.name.split(".") for path in paths)}

    def dismiss(self):
        for worker, _ in self.alive():
            worker.kill()
            worker.wait()


def serve(desk, home):
    from lumen_pipeline.cli import main
    from lumen_pipeline.store.tables import TableFiles

    write = TableFiles.write

    def write_and_report(tables, asset, month, *rest):
        write(tables, asset, month, *rest)
        (desk / f"wrote.{asset}.{month}.{os.getpid()}").touch()
        if asset == "summaries":
            with suppress(FileNotFoundError):
                paused = (desk / "pause").rename(desk / f"paused.{month}.{os.getpid()}")
                until(lambda: not paused.exists())

    TableFiles.write = write_and_report
    main(["worker", "--home", home])


if __name__ == "__main__":
    serve(Path(sys.argv[1]), sys.argv[2])
