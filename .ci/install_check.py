"""Install Lumen as a user would, away from the checkout, and see that `lumen demo`, `run` and `ui` work.

    python .ci/install_check.py                            # builds a wheel of the checkout
    python .ci/install_check.py git+file:///path/to/lumen  # or anything else that pip installs

Several sources share one environment, which saves installing the dependencies again. `wheel` names the first kind.
"""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
import venv
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PACKAGE, DISTRIBUTION = "lumen_pipeline", "lumen-pipeline"
UI_SECONDS = 300
MORE = {"id": "new", "messages": [{"role": "user", "timestamp": "2026-01-06T09:00", "content": "I live in Boston."}]}


class Environment:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        venv.create(folder / "venv", with_pip=True)
        # pip compiles nothing here, so each module that is used must be allowed to keep its bytecode.
        hidden = ("PYTHONPATH", "PYTHONHOME", "PYTHONDONTWRITEBYTECODE", "VIRTUAL_ENV", "DAGSTER_HOME")
        self.variables = {name: value for name, value in os.environ.items() if name not in hidden}
        self.variables["LUMEN_HOME"] = str(folder / "real")

    def start(self, program: str, *arguments: object) -> subprocess.Popen[str]:
        command = [str(self.folder / "venv" / "bin" / program), *map(str, arguments)]
        print("$", program, *arguments, flush=True)
        return subprocess.Popen(command, cwd=self.folder, env=self.variables, stdout=subprocess.PIPE, text=True)

    def run(self, program: str, *arguments: object) -> str:
        process = self.start(program, *arguments)
        output, _ = process.communicate()
        expect(process.returncode == 0, f"{program} ended with status {process.returncode}\n{output}")
        return output


def expect(holds: object, problem: str) -> None:
    if not holds:
        sys.exit(f"install check: {problem}")


def build_wheel(clean: Environment) -> Path:
    """From a copy, since setuptools would pack whatever an earlier build has left in build/."""
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    listed = subprocess.check_output(listing, cwd=ROOT, text=True).split("\0")
    names = [name for name in listed if name and os.path.lexists(ROOT / name)]
    copy = clean.folder / "copy"
    for name in names:
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, copy / name, follow_symlinks=False)
    clean.run("pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", "dist", copy)
    shutil.rmtree(copy)
    (wheel,) = (clean.folder / "dist").glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
    wanted = {name for name in names if name.startswith(f"{PACKAGE}/")}
    expect(packed == wanted, f"the wheel lacks {sorted(wanted - packed)} and should not hold {sorted(packed - wanted)}")
    return wheel


def check_commands(clean: Environment, homes: Path) -> None:
    demo, own, source = homes / "demo", homes / "own", homes / "history.jsonl"
    expect("Try next" in clean.run("lumen", "demo", "--home", demo), "the demo says nothing of what to try")
    expect(len(list((demo / "syntheses").glob("*.md"))) > 1, "the demo wrote no pages")
    clean.run("lumen", "report", "--home", demo)
    source.write_text(json.dumps(MORE) + "\n")
    clean.run("lumen", "run", source, "--user", "Dana", "--home", own)
    expect("Boston" in clean.run("lumen", "sql", "SELECT statement FROM beliefs", "--home", own), "nothing was learned")
    expect(not (clean.folder / "real").exists(), "a command touched the default home")
    check_ui(clean, own)


def check_ui(clean: Environment, home: Path) -> None:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    ui = clean.start("lumen", "ui", "--port", port, "--home", home)
    try:
        deadline, shown = time.monotonic() + UI_SECONDS, {}
        while not shown.get("assetNodes"):
            expect(ui.poll() is None and time.monotonic() < deadline, "the UI shows no assets")
            time.sleep(2)
            shown = ask_ui(port)
        expect({"status": "SUCCESS"} in shown["runsOrError"]["results"], "the UI does not show the run")
    finally:
        ui.send_signal(signal.SIGTERM)
        ui.communicate()


def ask_ui(port: int) -> dict:
    query = json.dumps({"query": "{ assetNodes { id } runsOrError { ... on Runs { results { status } } } }"})
    request = urllib.request.Request(
        f"http://127.0.0.1:{port}/graphql", query.encode(), {"Content-Type": "application/json"}
    )
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60) as reply:
            return json.load(reply).get("data") or {}
    except OSError:
        return {}


def main(sources: list[str]) -> None:
    with tempfile.TemporaryDirectory(prefix="lumen-install-") as folder:
        clean = Environment(Path(folder))
        for number, source in enumerate(sources):
            if number:
                clean.run("pip", "uninstall", "--quiet", "--yes", DISTRIBUTION)
            chosen = build_wheel(clean) if source == "wheel" else source
            clean.run("pip", "install", "--quiet", "--no-compile", "--constraint", ROOT / "constraints.txt", chosen)
            check_commands(clean, clean.folder / f"homes-{number}")
            print(f"install check: {source} works", flush=True)


if __name__ == "__main__":
    main(
        [str(Path(each).resolve()) if each != "wheel" and Path(each).exists() else each for each in sys.argv[1:]]
        or ["wheel"]
    )
