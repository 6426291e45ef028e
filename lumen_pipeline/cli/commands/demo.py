"""`lumen demo`: a run on the sample history, in a home of its own."""

import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lumen_pipeline.core.times import parse_as_of
from lumen_pipeline.errors import LumenError
from lumen_pipeline.store.home import Home

if TYPE_CHECKING:
    from tomlkit import TOMLDocument

app = typer.Typer()

SAMPLE = Path(__file__).resolve().parents[2] / "sample" / "history.jsonl"
USER, AS_OF = "Maren", "2026-06-30"
SUGGESTED_COMMANDS = (
    'recall "Where does Maren live?"',
    "sql \"SELECT statement, confidence FROM beliefs WHERE state = 'active'\"",
    "report --open",
    "ui",
)


@app.command()
def demo(
    root: Annotated[
        Path | None,
        typer.Option(
            "--home", help="The demo's home. Default: lumen-demo in your user data folder.", show_default=False
        ),
    ] = None,
) -> None:
    """Build a memory from a small invented history, apart from your own."""
    from platformdirs import user_data_dir

    from lumen_pipeline.cli.commands.run import run

    home = Home.locate(root or user_data_dir("lumen-demo", appauthor=False))
    _refuse_real_home(home)
    home.edit_settings(_set_demo_settings)
    with _without_epistemic_variables():
        run([SAMPLE], home=home.root, user=USER, as_of=parse_as_of(AS_OF))
    print("\nTry next:")
    for command in SUGGESTED_COMMANDS:
        print(f"  lumen {command} --home {shlex.quote(str(home.root))}")
    print('\nOn your own history, in your own home:\n  lumen run EXPORT.zip --user "YOUR NAME"')


def _refuse_real_home(home: Home) -> None:
    """Raise if the home holds a real memory, from which the invented history would be hard to remove."""
    sources = [Path(entry.path) for entry in home.saved_settings().sources]
    if sources:
        # The sample's folder changes with the installation, so only the end of its path counts.
        real = any(source.parts[-2:] != SAMPLE.parts[-2:] for source in sources)
    else:
        real = home == Home.locate() or home.evidence.exists() or home.database.exists()
    if real:
        raise LumenError(f"{home.root} is the home of your own memory: give the demo another with --home")


def _set_demo_settings(document: "TOMLDocument") -> None:
    if any(entry["path"] != str(SAMPLE) for entry in document.get("sources", ())):
        del document["sources"]
    document.setdefault("pages", {}).setdefault("folder", "syntheses")


@contextmanager
def _without_epistemic_variables() -> Iterator[None]:
    """Hide the variables of Epistemic Memory, which would add the user's real history as a source."""
    hidden = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith("ES_")}
    try:
        yield
    finally:
        os.environ.update(hidden)
