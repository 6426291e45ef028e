"""Read lines from a terminal, with history and completion. Only an interactive shell imports prompt_toolkit."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import get_args

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion, PathCompleter
from prompt_toolkit.document import Document
from prompt_toolkit.history import FileHistory, InMemoryHistory

from lumen_pipeline.beliefs.lm.syntax import write_name
from lumen_pipeline.beliefs.model import Selection
from lumen_pipeline.beliefs.view import BeliefView, Format
from lumen_pipeline.cli.shell.verbs import VERBS
from lumen_pipeline.core.text import one_line

COMPLETIONS_SHOWN = 200


class Completions(Completer):
    def __init__(self, view: BeliefView) -> None:
        self._view = view

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        *before, word = document.text_before_cursor.lstrip().split(" ")
        before = [each for each in before if each]
        if before[:1] == ["snapshot"] and len(before) > 1:
            before = before[2:]
        if before[:1] == ["load"] or (before[:1] == ["export"] and len(before) > 1):
            yield from PathCompleter(expanduser=True).get_completions(Document(word), complete_event)
            return
        for name in islice((name for name in self._names(before) if name.startswith(word)), COMPLETIONS_SHOWN):
            graph = self._view.graph
            meaning = VERBS[name].help if not before else one_line(graph.content(name), 60) if name in graph else ""
            yield Completion(write_name(name), -len(word), display_meta=meaning)

    def _names(self, before: list[str]) -> Iterable[str]:
        graph = self._view.graph
        match before:
            case [] | ["help"]:
                return VERBS
            case [*_, "in"] | ["bridges", *_]:
                return graph.frames
            case ["entity"]:
                return [each.name for each in self._view.entities()]
            case ["export"]:
                return get_args(Format)
            case ["run"]:
                return [*graph.queries, *graph.beliefs]
            case ["run", _]:
                return get_args(Selection)
        return [*graph.beliefs, *(record.id for record in graph.notable_records())]


def typed_lines(view: BeliefView, history: Path | None) -> Iterator[str]:
    if history:
        history.parent.mkdir(exist_ok=True)
    prompt: PromptSession[str] = PromptSession(
        history=FileHistory(history) if history else InMemoryHistory(),
        completer=Completions(view),
        complete_while_typing=False,
    )
    while True:
        try:
            yield prompt.prompt("> ")
        except KeyboardInterrupt:
            continue
        except EOFError:
            return
