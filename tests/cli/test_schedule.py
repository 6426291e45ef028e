"""The PATH holds stand-ins only, so no test can reach a real service manager."""

import json
import os
import plistlib
import shlex
import shutil
import subprocess
import sys
from datetime import datetime, time
from pathlib import Path

import pytest

from lumen_pipeline.maintenance import scheduling
from lumen_pipeline.maintenance.scheduling import NightlyJob
from lumen_pipeline.store.home import Home
from tests.pipeline.running import lumen

ANALYZE = shutil.which("systemd-analyze")
ODD_NAME = 'it\'s "50%" of $HOME\\ & <é>; {x}'
STAND_IN = """#!/bin/sh
echo "$*" >> "$SCRATCH/calls"
case "$*" in
  *"${REFUSED:-nothing}"*) echo "refused" >&2; exit 1 ;;
  *enable*|bootstrap*) echo on > "$SCRATCH/state" ;;
  *disable*|bootout*) : > "$SCRATCH/state" ;;
  *is-active*|"print gui/"*/*) test -s "$SCRATCH/state" ;;
esac
"""


@pytest.fixture(autouse=True)
def scratch(tmp_path_factory, monkeypatch):
    scratch = tmp_path_factory.mktemp("scratch")
    for name in ("PATH", "HOME", "SCRATCH"):
        monkeypatch.setenv(name, str(scratch))
    for name in ("XDG_CONFIG_HOME", *scheduling.INHERITED_VARIABLES):
        monkeypatch.delenv(name, raising=False)
    return scratch


@pytest.fixture
def home(tmp_path):
    home = Home(tmp_path / ODD_NAME).create()
    home.evidence.mkdir()
    return home


def stand_in(folder, name, script=STAND_IN):
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(script)
    (folder / name).chmod(0o755)
    return str(folder / name)


def schedule(verb, home, *options):
    return lumen("schedule", verb, "--home", home.root, *options)


def status(home):
    return json.loads(schedule("status", home, "--json").out)


def written(scratch):
    return [path for path in scratch.rglob("*lumen-*") if path.is_file()]


@pytest.mark.parametrize("program", ["systemctl", "launchctl"])
def test_a_schedule_is_installed_replaced_and_removed(scratch, home, program, monkeypatch):
    stand_in(scratch, program)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-secret")
    monkeypatch.setenv("HF_HOME", "/models")
    assert "lumen_pipeline.cli" in schedule("install", home, "--print").out
    assert not written(scratch) and not (scratch / "calls").exists() and not status(home)["installed"]

    assert schedule("install", home).code == schedule("install", home, "--at", "23:05").code == 0
    found = status(home)
    assert (found["active"], found["at"], sorted(found["files"])) == (True, "23:05", sorted(map(str, written(scratch))))
    text = "".join(path.read_text() for path in written(scratch))
    assert "/models" in text and "sk-secret" not in text
    assert not NightlyJob(home).is_due(datetime.now())

    assert "Removed" in schedule("remove", home).out
    assert not written(scratch) and not (scratch / "state").read_text()
    assert "has no schedule" in schedule("remove", home).out


def test_each_home_has_its_own_units(scratch, home, tmp_path):
    stand_in(scratch, "systemctl")
    other = Home(shutil.copytree(home.root, tmp_path / "other"))
    schedule("install", home), schedule("install", other), schedule("remove", home)
    assert (status(home)["installed"], status(other)["installed"]) == (False, True)


def test_a_refused_schedule_leaves_no_files(scratch, home, monkeypatch):
    stand_in(scratch, "systemctl")
    monkeypatch.setenv("REFUSED", "enable")
    command = schedule("install", home)
    assert command.code == 1 and "refused" in command.err and not written(scratch)


@pytest.mark.skipif(not ANALYZE, reason="systemd-analyze is not installed")
@pytest.mark.parametrize("folder", ["my env", ODD_NAME])
def test_systemd_reads_the_units_as_they_are_meant(scratch, home, folder, monkeypatch):
    stand_in(scratch, "systemctl")
    python = stand_in(scratch / folder, "python")
    monkeypatch.setattr(scheduling, "LUMEN", (python,))
    monkeypatch.setenv("HF_HOME", f"/{ODD_NAME}")
    schedule("install", home)

    def verify(**variables):
        command = [ANALYZE, "verify", "--man=no", *status(home)["files"]]
        done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr

    assert "lumen-" not in verify()
    lines = [line.strip() for line in verify(SYSTEMD_LOG_LEVEL="debug").splitlines()]
    assert {f"Environment: HF_HOME=/{ODD_NAME}", "Persistent: yes"} <= {*lines}
    (parsed,) = (line.removeprefix("Command Line: ") for line in lines if line.startswith("Command Line: "))
    # The dump quotes as a shell does. systemd halves the dollar signs only when it starts the command.
    words = [word.replace("\\$", "$").replace("$$", "$") for word in shlex.split(parsed)]
    assert words[-5:] == [python, "schedule", "run", "--home", str(home.root)]


def test_launchd_starts_at_the_hour_and_at_login(scratch, home):
    stand_in(scratch, "launchctl")
    schedule("install", home, "--at", "2:30")
    (path,) = written(scratch)
    agent = plistlib.loads(path.read_bytes())
    assert agent["ProgramArguments"][-4:] == ["--home", str(home.root), "--if-due", "02:30"]
    assert agent["StartCalendarInterval"] == {"Hour": 2, "Minute": 30} and agent["RunAtLoad"]
    assert path.stem == agent["Label"] and f"bootstrap gui/{os.getuid()} {path}" in (scratch / "calls").read_text()


@pytest.mark.parametrize("sessionless_systemd", [False, True])
def test_elsewhere_a_cron_line_is_given(scratch, home, sessionless_systemd, monkeypatch):
    if sessionless_systemd:
        stand_in(scratch, "systemctl", "#!/bin/sh\nexit 1\n")
    command = schedule("install", home)
    (line,) = (line for line in command.err.splitlines() if line.startswith("0 * * * * "))
    assert command.code == 1 and not written(scratch) and line.count("%") == line.count("\\%")
    assert shlex.split(line.replace("\\%", "%"))[5:] == NightlyJob(home).command(if_due=True)
    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setattr(shutil, "which", lambda program: None)
    assert "schtasks /Create" in schedule("install", home, "--print").out


def test_what_cannot_be_scheduled_is_refused(scratch, home, tmp_path):
    stand_in(scratch, "systemctl")
    broken = Home(shutil.copytree(home.root, tmp_path / "two\nlines"))
    assert "control character" in schedule("install", broken).err
    assert "no sources" in schedule("install", Home(tmp_path / "new")).err
    assert "is not a home" in schedule("run", Home(tmp_path / "new")).err
    assert schedule("install", home, "--at", "25:00").code == 2
    assert not written(scratch) and not (tmp_path / "new").exists()


@pytest.mark.parametrize(
    ("done", "now", "due"),
    [
        ("03-01T04:00", "03-01T09:00", False),
        ("03-01T04:00", "03-02T03:59", False),
        ("03-01T04:00", "03-02T04:00", True),
        ("03-01T04:00", "03-09T01:00", True),
        ("03-09T01:00", "03-09T02:00", False),
        ("12-01T04:00", "03-09T02:00", True),
    ],
)
def test_missed_nights_are_made_up_once(home, done, now, due):
    job = NightlyJob(home, time(4))
    job.mark_done(datetime.fromisoformat(f"2026-{done}"))
    assert job.is_due(datetime.fromisoformat(f"2026-{now}")) == due


def test_a_night_runs_then_reflects_and_keeps_results_out_of_logs(scratch, home, monkeypatch, capfd):
    script = '#!/bin/sh\necho "Dana lives in Boston"; echo "$1" >&2; test "$1" != "$REFUSED"\n'
    monkeypatch.setattr(scheduling, "LUMEN", (stand_in(scratch, "lumen", script),))
    log = Path(status(home)["log"])
    monkeypatch.setenv("REFUSED", "run")
    assert "`lumen run` failed" in schedule("run", home, "--if-due", "04:00").err and log.read_text() == "run\n"
    monkeypatch.delenv("REFUSED")
    assert schedule("run", home, "--if-due", "04:00").code == 0 and log.read_text() == "run\nreflect\n"
    log.unlink()
    assert schedule("run", home, "--if-due", "04:00").code == 0 and not log.exists()
    assert "Boston" not in "".join(capfd.readouterr())
