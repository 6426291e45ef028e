"""`lumen ui`: Dagster's web server and daemon, on loopback."""

import os
import signal
import socket
import subprocess
import sys
import time
from typing import Annotated

import typer

from lumen_pipeline.cli.options import HomeOption
from lumen_pipeline.core.progress import note
from lumen_pipeline.errors import LumenError
from lumen_pipeline.store.home import Home

app = typer.Typer()

HOST = "127.0.0.1"  # the UI has no login, and whoever reaches it can start runs


@app.command()
def ui(
    home: HomeOption = None,
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port on 127.0.0.1.")] = 3000,
) -> None:
    """Open the Dagster UI and run the schedules, until Ctrl-C."""
    folder = Home.locate(home).create()
    folder.settings()
    try:
        only_one = folder.lock("ui").acquire(blocking=False)
    except TimeoutError:
        raise LumenError(f"`lumen ui` is already running for {folder.root}") from None
    with only_one:
        if _is_listening(port):
            raise LumenError(f"Port {port} is in use: choose another with --port")
        _serve(folder, port)


def _serve(home: Home, port: int) -> None:
    from lumen_pipeline.resources.instance import WORKSPACE, fail_killed_run, open_instance

    with open_instance(home) as instance:
        fail_killed_run(home, instance)
    log_path = home.dagster / "ui.log"
    command = [sys.executable, "-m", "dagster", "dev", "--workspace", str(WORKSPACE), "--log-level", "warning"]
    environment = {"LUMEN_HOME": str(home.root), "DAGSTER_HOME": str(home.dagster), "DAGSTER_DISABLE_TELEMETRY": "1"}
    note(f"Starting Dagster; its log is {log_path}")
    # A shell starts background jobs with SIGINT ignored. Dagster would inherit that, and then ignore SIGTERM too.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    log_path.unlink(missing_ok=True)
    with log_path.open("ab") as log:  # appended to, so that pruning can empty it while Dagster runs
        # In a session of its own it gets one interrupt, from here. A second would cut its shutdown short.
        server = subprocess.Popen(
            [*command, "--host", HOST, "--port", str(port)],
            cwd=home.dagster,
            env=os.environ | environment,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    try:
        if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
            signal.signal(signal.SIGHUP, signal.default_int_handler)
        while server.poll() is None and not _is_listening(port):
            time.sleep(0.25)
        if server.poll() is None:
            print(f"http://{HOST}:{port}", flush=True)
            note("The schedules are on. Press Ctrl-C to stop.")
        server.wait()
    except KeyboardInterrupt:
        note("Stopping")
        server.terminate()
        server.wait()
        if _is_running(home):
            note("A run is in progress, and goes on in the background until it ends. `lumen status` shows its outcome.")
    else:
        raise LumenError(f"Dagster stopped by itself: see {log_path}")


def _is_running(home: Home) -> bool:
    try:
        with home.lock("run").acquire(blocking=False):
            return False
    except TimeoutError:
        return True


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0
