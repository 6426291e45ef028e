"""From a verb and its words to a call on a belief store."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast, get_args

from lumen_pipeline.beliefs.editing import DEFAULT_FRAME, BeliefStore, Outcome
from lumen_pipeline.beliefs.model import Selection
from lumen_pipeline.beliefs.view import BeliefView, Format
from lumen_pipeline.cli.shell.verbs import SYNONYMS, VERBS
from lumen_pipeline.cli.shell.words import UsageError, Words
from lumen_pipeline.core.times import parse_as_of
from lumen_pipeline.errors import LumenError
from lumen_pipeline.query.changes import parse_since
from lumen_pipeline.store.atomic import write_text


@dataclass(frozen=True, slots=True)
class Exported:
    format: str
    text: str | None = None
    path: str | None = None


def take_verb(words: Words) -> str:
    first = words.next().lower()
    name, *more = SYNONYMS.get(first, first).split() or [""]
    if name not in VERBS:
        raise UsageError(f"no verb is called {first}; `help` lists them")
    words.left[:0] = more
    return name


def dispatch(view: BeliefView, verb: str, words: Words) -> object:
    try:
        if VERBS[verb].scope == "reads":
            return _read(view, verb, words)
        if not isinstance(view, BeliefStore):
            raise LumenError("a snapshot can only be read")
        return _change(view, verb, words)
    except UsageError as error:
        raise UsageError(str(error) if "usage: " in str(error) else f"{error}; usage: {VERBS[verb]}") from None


def _read(view: BeliefView, verb: str, words: Words) -> object:
    match verb:
        case "list" | "conflict" | "validate" | "calibrate" | "summary" | "timeline":
            words.end()
            return getattr(view, {"list": "beliefs", "conflict": "conflicts"}.get(verb, verb))()
        case "query" | "explain" | "provenance" | "sensitivity" | "impact" | "contraction":
            return getattr(view, verb)(words.last())
        case "find":
            return view.find(words.condition())
        case "search":
            return view.search(words.text(required=True))
        case "entity":
            return view.entity(words.text()) if words.left else view.entities()
        case "bio":
            name, threshold = words.next(), words.share()
            words.end()
            return view.biography(name) if threshold is None else view.biography(name, threshold)
        case "health":
            return view.health(words.last_if_any())
        case "fragility":
            if not (limit := words.last_if_any() or "10").isdecimal():
                raise UsageError(f"{limit} is not a whole number")
            return view.fragility(int(limit))
        case "counterfactual":
            return view.counterfactual(words.next(), words.last())
        case "snapshot":
            then = view.snapshot(parse_as_of(words.next()))
            return dispatch(then, take_verb(words) if words.left else "list", words)
        case "run":
            return _run(view, words)
        case "bridges":
            return view.route(words.next(), words.last()) if words.left else list(view.graph.bridges.values())
        case "dot":
            return _write("dot", view.dot(bool(words.optional(["all"]))), words.last_if_any())
    return _export(view, words)


def _run(view: BeliefView, words: Words) -> object:
    if len(words.left) < 2:
        return view.run(words.next()) if words.left else list(view.graph.queries.values())
    name = words.next()
    select: Any = words.optional(get_args(Selection))
    if not select:
        raise UsageError(f"select one of {', '.join(get_args(Selection))}")
    since = parse_since(words.next(), view.clock()) if words.optional(["since"]) else None
    where = words.condition() if words.optional(["where"]) else None
    words.end()
    return view.run(name, select, since, where)


def _export(view: BeliefView, words: Words) -> Exported:
    named, path = words.optional([*get_args(Format), "markdown"]), words.last_if_any()
    form: Any = (named or Path(path or "beliefs.md").suffix[1:]).replace("markdown", "md")
    if form not in get_args(Format):
        raise UsageError(f"{path} does not say which format to write")
    return _write(form, view.export(form), path)


def _write(form: str, text: str, path: str | None) -> Exported:
    if path is None:
        return Exported(form, text)
    target = Path(path).expanduser().resolve()
    if target.exists() and not target.is_file():
        raise LumenError(f"{path}: not a file")
    try:
        write_text(target, text)
    except OSError as error:
        raise LumenError(f"{path}: cannot be written: {error.strerror}") from None
    return Exported(form, path=str(target))


def _change(store: BeliefStore, verb: str, words: Words) -> Outcome:
    if verb == "undo":
        return store.undo(words.last_if_any())
    name = words.next()
    match verb:
        case "load" | "reinstate" | "recover" | "confirm":
            words.end()
            return cast(Outcome, getattr(store, verb)(name))
        case "retract" | "contract" | "dispute":
            words.optional(["reason:"])
            return cast(Outcome, getattr(store, verb)(name, words.text()))
        case "correct":
            return store.correct(name, words.text(required=True))
        case "assert":
            frame = _frame(store, words)
            return store.assert_record(name, words.text(required=True), frame)
        case "believe":
            frame, cited, confidence = _frame(store, words), words.after("from"), words.share()
            if confidence is None:
                raise UsageError("give a confidence, such as 0.8")
            return store.believe(name, words.text(required=True), confidence, frame, cited.ids() if cited else ())
        case "revise":
            cited, confidence = words.after("from"), words.share()
            return store.revise(name, words.text() if words.left else None, confidence, cited.ids() if cited else None)
    raise LumenError(f"{verb} cannot be used here")


def _frame(store: BeliefStore, words: Words) -> str:
    """The `in` may be left out before a frame that exists."""
    return words.next() if words.optional(["in"]) else words.optional(store.graph.frames) or DEFAULT_FRAME
