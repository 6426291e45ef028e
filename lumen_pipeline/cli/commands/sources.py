"""`lumen sources` and `lumen import`: the histories that Lumen reads, and what other memory systems hold."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from lumen_pipeline.cli.options import HomeOption, JsonOption, UserOption
from lumen_pipeline.cli.output import print_json
from lumen_pipeline.core.progress import warn, working
from lumen_pipeline.core.times import utc_now
from lumen_pipeline.store.home import Home

app = typer.Typer()
sources_app = typer.Typer(
    name="sources", help="Add, list and remove the histories that Lumen reads.", no_args_is_help=True
)
import_app = typer.Typer(name="import", help="Bring over what another memory system holds.", no_args_is_help=True)
app.add_typer(sources_app)
app.add_typer(import_app)

SKIPS_SHOWN = 10
CLAIM_STATUSES = {
    "verified": "backed by a stored summary, and now evidence for a belief",
    "pending": "not verified yet",
    "overstated": "the summary says less",
    "misattributed": "the summary says it of someone else",
    "unsupported": "the summary does not back it",
    "other_language": "in a language that the models do not read",
    "excerpt_not_found": "the excerpt is not in the summary",
    "summary_missing": "checked once the summary is read, as by `lumen run lcm.db`",
    "no_source": "cites no summary",
}


@sources_app.command()
def add(
    paths: Annotated[list[Path], typer.Argument(help="An export, a transcript, a database, notes, or a folder.")],
    root: HomeOption = None,
    user: UserOption = None,
) -> None:
    """Register sources. The next run reads them."""
    from lumen_pipeline.sources.registry import register

    for source in register(Home.locate(root), paths, user):
        print(f"Registered {source.path}")


@sources_app.command("list")
def list_registered(root: HomeOption = None, as_json: JsonOption = False) -> None:
    """Show the registered sources and what was read from them."""
    from lumen_pipeline.sources.ledger import Ledger
    from lumen_pipeline.sources.registry import list_sources

    home = Home.locate(root)
    sources = list_sources(home)
    if as_json:
        skipped = Ledger(home).skipped()
        records = {each.source_id: [row for row in skipped if row.source_id == each.source_id] for each in sources}
        print_json([asdict(source) | {"skipped_records": records[source.source_id]} for source in sources])
        return
    if not sources:
        print("No sources yet. `lumen setup` finds them, and `lumen sources add PATH` adds one.")
    for source in sources:
        counts = f"{source.format or 'no format'}; messages: {source.messages:,}, skipped: {source.skipped:,}"
        counts += f", cut: {source.cut:,}" if source.cut else ""
        counts += f", automated sessions: {source.automated_sessions:,}" if source.automated_sessions else ""
        print(f"{source.state:<8} {source.path}" + (f"  ({counts})" if source.read_at else ""))


@sources_app.command()
def remove(path: Annotated[Path, typer.Argument(help="A registered source.")], root: HomeOption = None) -> None:
    """Stop reading a source. The messages already read from it stay."""
    from lumen_pipeline.sources.registry import remove_source

    remove_source(Home.locate(root), path)
    print(f"Removed {path}. The messages already read from it stay.")


@import_app.command()
def epistemic(
    database: Annotated[
        Path, typer.Argument(metavar="DB", envvar="ES_EPISTEMIC_DB", help="The epistemic.db. It is only read.")
    ],
    root: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Import the topics, claims, sources and contradictions of Epistemic Memory, and verify the claims again."""
    from lumen_pipeline.sources.readers.epistemic import read_epistemic

    home = Home.locate(root)
    home.settings()  # bad settings fail before anything is read
    with working("Reading the database"):
        found = read_epistemic(database.expanduser())
    for skip in found.skipped[:SKIPS_SHOWN]:
        warn(f"{database}: skipped {skip}")
    if len(found.skipped) > SKIPS_SHOWN:
        warn(f"{database}: skipped {len(found.skipped) - SKIPS_SHOWN:,} more; --json lists them")

    from lumen_pipeline.cli.running import refresh
    from lumen_pipeline.core.rows.imported import ImportedClaim
    from lumen_pipeline.maintenance.lock import run_lock
    from lumen_pipeline.steps.imported import STATUSES, check_imported, keep_import
    from lumen_pipeline.store.evidence.imported import KINDS

    with run_lock(home):  # a run whose claims changed under it would refuse to publish
        changed = keep_import(home, found, utc_now())
    refresh(home, "the import")
    ids = {claim.imported_id for claim in found.rows[ImportedClaim]}
    with working("Checking the imported claims"):
        counts = Counter(claim.status for claim in check_imported(home)[0] if claim.imported_id in ids)
    read = {name: len(found.rows[kind]) for kind, (name, _) in KINDS.items()}
    statuses = {status: counts[status] for status in STATUSES}
    if as_json:
        print_json({"read": read, "changed": changed, "claims": statuses, "skipped": found.skipped})
        return
    print(f"Read {'; '.join(f'{name}: {number:,}' for name, number in read.items())}")
    print(f"Rows new or changed: {changed:,}; skipped: {len(found.skipped):,}")
    if ids:
        print("\nClaims")
        print("\n".join(f"{n:>7,}  {status:<17}  {CLAIM_STATUSES[status]}" for status, n in statuses.items() if n))
        print('\nAll are kept: lumen sql "SELECT status, text FROM imported_claims"')
