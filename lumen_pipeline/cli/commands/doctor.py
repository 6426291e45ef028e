"""`lumen doctor`."""

import json
from dataclasses import asdict
from typing import Annotated

import typer

from lumen_pipeline.cli.options import HomeOption, JsonOption
from lumen_pipeline.core.text import counted
from lumen_pipeline.core.times import utc_now
from lumen_pipeline.store.home import Home

app = typer.Typer()


@app.command()
def doctor(
    home: HomeOption = None,
    deep: Annotated[bool, typer.Option("--deep", help="Also read the files that have not changed.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Check the home and its settings, and name the cure for each problem. Nothing is changed."""
    from lumen_pipeline.maintenance.doctor import DiagnosticContext, run_checks

    place = Home.named(home)
    findings = list(run_checks(DiagnosticContext(place, utc_now(), deep)))
    problems, warnings = (sum(found.level == level for _, found in findings) for level in ("problem", "warning"))
    if as_json:
        checks = [{"check": name, **asdict(found)} for name, found in findings]
        print(json.dumps({"home": str(place.root), "healthy": not problems, "checks": checks}, indent=2))
    else:
        for name, found in findings:
            print(f"{found.level if found.level == 'ok' else found.level.upper():<9}{name:<13}{found.detail}")
            if found.cure:
                print(f"{'':<22}Cure: {found.cure}")
        print(f"\n{counted(problems, 'problem')}, {counted(warnings, 'warning')}")
    if problems:
        raise typer.Exit(1)
