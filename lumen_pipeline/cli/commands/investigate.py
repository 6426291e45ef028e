"""`lumen investigate`."""

import json
from dataclasses import asdict
from datetime import datetime
from typing import Annotated

import typer

from lumen_pipeline.cli.options import HomeOption, JsonOption, Llm, WebOption, built_home
from lumen_pipeline.core.times import utc_now

app = typer.Typer()


@app.command()
def investigate(
    question: Annotated[
        str | None,
        typer.Argument(help="A question, or the id of one. Default: the next ones in the queue.", show_default=False),
    ] = None,
    web: WebOption = None,
    llm: Annotated[Llm | None, typer.Option(help="The LLM that reads the results. Default: reflection's.")] = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Look into a question: in the memory first, then on the web if search is set up."""
    from lumen_pipeline.maintenance.lock import run_lock
    from lumen_pipeline.query.marking import marked
    from lumen_pipeline.reflection.research import service as investigation
    from lumen_pipeline.reflection.research.answers import check_web
    from lumen_pipeline.reflection.research.repository import InvestigationRepository
    from lumen_pipeline.reflection.research.rows import investigation_lines
    from lumen_pipeline.reflection.tasks import publish_reflections
    from lumen_pipeline.reflection.tick import open_tick

    if question is not None and not question.strip():
        raise typer.BadParameter("the question is empty")
    place = built_home(home)
    check_web(place, web)
    with run_lock(place):
        tick = open_tick(place, utc_now(), backend=llm.value if llm else None)
        if question:
            rows = [investigation.investigate(tick, question, web)]
        else:
            rows = investigation.investigate_queue(tick, may_search=web is not False)
        publish_reflections(place)
        book = InvestigationRepository(place)
    cases = [(row, book.findings_on(row.question_id)) for row in rows]
    if as_json:
        plain = [{**asdict(row), "findings": [asdict(each) for each in findings]} for row, findings in cases]
        print(json.dumps(plain, default=datetime.isoformat, indent=2))
    elif cases:
        print(marked("\n\n".join("\n".join(investigation_lines(*case, place.zone())) for case in cases)))
    else:
        print("No question is waiting to be looked into.")
    if any(row.web in ("failed", "limited") for row in rows):
        raise typer.Exit(1)
