"""`lumen ui`, driven as a user would drive it."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from lumen_pipeline.definitions import build_definitions
from tests.pipeline.running import column, knowledge, lumen

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
OFFLINE = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]
PATIENCE_MS = 300_000
RUNS = '{ runsOrError(filter: {pipelineName: "full_synthesis"}) { ... on Runs { results { id tags { key } } } } }'
SCHEDULES = """{ repositoriesOrError {
    ... on RepositoryConnection { nodes { schedules { scheduleState { status } } } }
} }"""


@contextmanager
def serving(home):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "lumen_pipeline.cli", "ui", "--home", str(home.root), "--port", str(port)]
    # As a shell would start it in the background.
    deaf = partial(signal.signal, signal.SIGINT, signal.SIG_IGN)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, preexec_fn=deaf) as server:
        try:
            url = server.stdout.readline().strip()
            assert url == f"http://127.0.0.1:{port}", (home.dagster / "ui.log").read_text()
            yield url
        finally:
            server.terminate()
    assert server.returncode == 0
    with socket.socket() as probe:
        assert probe.connect_ex(("127.0.0.1", port)) != 0


@contextmanager
def browsing(url):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE).new_page(
            base_url=url, viewport={"width": 1600, "height": 1000}
        )
        page.route(lambda address: not address.startswith(url), lambda route: route.abort())
        page.set_default_timeout(PATIENCE_MS / 2)
        yield page


def ask(page, query):
    response = page.request.post(
        "/graphql", data=json.dumps({"query": query}), headers={"Content-Type": "application/json"}
    )
    return response.json()["data"]


@pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")
def test_a_backfill_from_the_browser_builds_a_home_that_never_ran(original, never_run, tmp_path):
    home = never_run()
    screenshots = Path(os.environ.get("LUMEN_TEST_SCREENSHOTS", tmp_path))
    with serving(home) as url, browsing(url) as page:
        page.goto("/locations/lumen/jobs/full_synthesis/partitions")
        page.get_by_role("button", name="Materialize").first.click()
        dialog = page.get_by_role("dialog")
        months = dialog.get_by_placeholder("ex: 2022-11")
        months.fill("[2024-12...2025-03]")
        months.press("Enter")
        dialog.get_by_text("4 partitions").wait_for()
        page.screenshot(path=screenshots / "launch.png")
        with page.expect_response(lambda response: "LaunchPartitionBackfill" in (response.request.post_data or "")):
            dialog.get_by_role("button", name="Launch backfill").click()

        # The half-hourly schedule may start a run of its own meanwhile.
        runs = []
        for _ in range(PATIENCE_MS // 2000):
            found = ask(page, RUNS)["runsOrError"]["results"]
            if runs := [run["id"] for run in found if {"key": "dagster/backfill"} in run["tags"]]:
                break
            page.wait_for_timeout(2000)
        (run_id,) = runs
        page.goto(f"/runs/{run_id}")
        status = page.get_by_text(re.compile("^(Success|Failure)$")).first
        status.wait_for(timeout=PATIENCE_MS)
        page.screenshot(path=screenshots / "run.png")
        expect(status).to_have_text("Success")

        assert json.dumps(ask(page, SCHEDULES)).count("RUNNING") == len(build_definitions(home).schedules)
        assert "already running" in lumen("ui", "--home", home.root).err

    assert knowledge(home)["claims"] == knowledge(original)["claims"]
    lasting = "SELECT (belief_id, statement, valid_from, valid_to)::TEXT FROM beliefs ORDER BY 1"
    assert column(home, lasting) == column(original, lasting)
    assert (home.root / "syntheses" / "index.md").exists()


def test_a_port_in_use_is_one_line(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        command = lumen("ui", "--home", tmp_path, "--port", taken.getsockname()[1])
    assert command.code == 1 and command.err.endswith("is in use: choose another with --port\n")
