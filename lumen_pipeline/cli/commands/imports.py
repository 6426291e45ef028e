"""`lumen import`: bring over what another memory system holds."""

import json
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from lumen_pipeline.cli.options import HomeOption, JsonOption
from lumen_pipeline.core.progress import warn
from lumen_pipeline.store.home import Home

app = typer.Typer(name="import", help="Bring over what another memory system holds.", no_args_is_help=True)

SKIPS_SHOWN = 10
MEANINGS = {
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


@app.command()
def epistemic(
    database: Annotated[
        Path, typer.Argument(metavar="DB", envvar="ES_EPISTEMIC_DB", help="The epistemic.db. It is only read.")
    ],
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Import the topics, claims, sources and contradictions of Epistemic Memory, and verify the claims again."""
    from lumen_pipeline.sources.readers.epistemic import read_epistemic

    place = Home.locate(home)
    place.settings()
    found = read_epistemic(database.expanduser())
    for skip in found.skipped[:SKIPS_SHOWN]:
        warn(f"{database}: skipped {skip}")
    if len(found.skipped) > SKIPS_SHOWN:
        warn(f"{database}: skipped {len(found.skipped) - SKIPS_SHOWN:,} more; --json lists them")

    from lumen_pipeline.cli.refresh import refresh
    from lumen_pipeline.core.rows.imported import ImportedClaim
    from lumen_pipeline.core.times import utc_now
    from lumen_pipeline.steps.imported_tables import STATUSES, check_imported
    from lumen_pipeline.steps.importing import keep_import
    from lumen_pipeline.store.evidence.imported import KINDS

    changed = keep_import(place, found, utc_now())
    refresh(place, "the import")
    ids = {claim.imported_id for claim in found.rows[ImportedClaim]}
    counted = Counter(claim.status for claim in check_imported(place)[0] if claim.imported_id in ids)
    read = {name: len(found.rows[kind]) for kind, (name, _) in KINDS.items()}
    statuses = {status: counted[status] for status in STATUSES}
    if as_json:
        print(json.dumps({"read": read, "changed": changed, "claims": statuses, "skipped": found.skipped}, indent=2))
        return
    print(f"Read {'; '.join(f'{name}: {number:,}' for name, number in read.items())}")
    print(f"Rows new or changed: {changed:,}; skipped: {len(found.skipped):,}")
    if ids:
        print("\nClaims")
        print("\n".join(f"{n:>7,}  {status:<17}  {MEANINGS[status]}" for status, n in statuses.items() if n))
        print('\nAll are kept: lumen sql "SELECT status, text FROM imported_claims"')
