"""`lumen recall`, `context`, `ask` and `chat`."""

import sys
from collections.abc import Iterator
from dataclasses import asdict
from typing import Annotated

import typer

from lumen_pipeline.cli.options import HomeOption, JsonOption, LlmChoice, WebOption, parse_date
from lumen_pipeline.cli.output import print_json
from lumen_pipeline.core.progress import note, warn, working
from lumen_pipeline.errors import LumenError

app = typer.Typer()


def _not_empty(text: str | None) -> str | None:
    if text is not None and not text.strip():
        raise typer.BadParameter("the question is empty")
    return text


def _parse_iso_date(text: str) -> str:
    return parse_date(text).isoformat()


Question = Annotated[str, typer.Argument(help="A question, or just keywords.", callback=_not_empty, show_default=False)]
AsOf = Annotated[
    str | None, typer.Option(parser=_parse_iso_date, metavar="DATE", help="Use only what was said by then.")
]
Deep = Annotated[bool, typer.Option("--deep", help="Rerank with a cross-encoder: slower, and a little better.")]
LlmOption = Annotated[LlmChoice | None, typer.Option(help="The LLM back end. Default: the setting llm.tasks.ask.")]


@app.command()
def recall(
    question: Question,
    k: Annotated[int, typer.Option("-k", min=1, help="How many hits.")] = 10,
    as_of: AsOf = None,
    deep: Deep = False,
    root: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Search the beliefs and the messages that they rest on."""
    from lumen_pipeline.query import Memory
    from lumen_pipeline.query.context import format_hits

    memory = Memory(root)
    with working("Searching"):
        hits = memory.recall(question, k, as_of=as_of, deep=deep)
    print_json(list(hits)) if as_json else print(format_hits(hits, memory.home.zone()))


@app.command()
def context(
    question: Annotated[
        str | None,
        typer.Argument(help="A question; else the profile.", callback=_not_empty, show_default=False),
    ] = None,
    project: Annotated[
        str | None,
        typer.Option(metavar="NAME_OR_PATH", help="Give this repository's beliefs, and no other's."),
    ] = None,
    budget: Annotated[int, typer.Option(min=1, metavar="TOKENS", help="The most tokens to print.")] = 2000,
    as_of: AsOf = None,
    deep: Deep = False,
    root: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Print what an agent should know at the start, or before it answers a question."""
    from lumen_pipeline.query import Memory
    from lumen_pipeline.query.projects import read_projects

    memory = Memory(root)
    with working("Searching"):
        found = memory.context(question, budget, as_of=as_of, deep=deep, project=project)
    if project is not None and not read_projects(memory.home, project):
        warn(f"no project is known as {project}, so only global beliefs are given. `lumen entities` lists them.")
    if as_json:
        print_json(found)
    elif found.text:
        print(found.text)


@app.command()
def ask(
    question: Question,
    llm: LlmOption = None,
    as_of: AsOf = None,
    deep: Deep = False,
    root: HomeOption = None,
    as_json: JsonOption = False,
    web: WebOption = None,
) -> None:
    """Answer from the memory, with citations. With no LLM, show the supporting beliefs."""
    from lumen_pipeline.query import Memory
    from lumen_pipeline.reflection.research import answers
    from lumen_pipeline.steps.llm import open_llm

    memory = Memory(root)
    with working("Answering"):
        answer = answers.ask(memory, open_llm(memory.home, llm.value if llm else None), question, as_of, deep, web)
    if as_json:
        print_json({"known": bool(answer.sources), **asdict(answer)})
    else:
        print(answer.in_words(memory.home.zone()))


@app.command()
def chat(llm: LlmOption = None, deep: Deep = False, root: HomeOption = None, web: WebOption = None) -> None:
    """Talk with the memory. What you say is saved, and the next run learns from it."""
    from lumen_pipeline.query import Memory
    from lumen_pipeline.reflection.research.answers import Chat
    from lumen_pipeline.steps.llm import open_llm

    memory = Memory(root)
    conversation = Chat(memory, open_llm(memory.home, llm.value if llm else None), deep, web=web)
    note(f"What you say is saved as the conversation {conversation.conversation_id}. Ctrl-D ends it.")
    failed = False
    for line in filter(str.strip, _typed_lines()):
        try:
            with working("Answering"):
                answer = conversation.say(line)
            print(answer.in_words(memory.home.zone()) if answer else "Saved. The next run learns from it.", flush=True)
        except LumenError as error:
            failed = True
            note(f"lumen: {error}")
    if failed and not sys.stdin.isatty():
        raise typer.Exit(1)


def _typed_lines() -> Iterator[str]:
    if not sys.stdin.isatty():
        yield from sys.stdin
        return
    from prompt_toolkit import PromptSession

    session: PromptSession[str] = PromptSession("you> ")  # its history stays in memory: a file would keep secrets
    while True:
        try:
            yield session.prompt()
        except KeyboardInterrupt:
            continue
        except EOFError:
            return
