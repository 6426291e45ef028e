"""Read .lm text, and the files that it imports, into one document. No graph is touched."""

import codecs
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from lumen_pipeline.beliefs.bulk import bulk
from lumen_pipeline.beliefs.graph import Graph
from lumen_pipeline.beliefs.lm.blocks import Block
from lumen_pipeline.beliefs.lm.language import LmError, parse
from lumen_pipeline.beliefs.lm.reading import read_belief, read_record, read_rule
from lumen_pipeline.beliefs.model import Document
from lumen_pipeline.errors import LumenError

MAX_IMPORT_DEPTH = 64


def read_file(path: Path, now: datetime, graph: Graph | None = None) -> Document:
    return read_text(_decode(path), now, str(path), graph, path)


def read_text(
    text: str, now: datetime, name: str = "<text>", graph: Graph | None = None, path: Path | None = None
) -> Document:
    """`now` dates what has no `at`. Evidence is composed under the graph's frames and correlations, and the text's."""
    graph, document = graph or Graph({}), Document()
    with bulk():
        trees = list(_declarations(text, name, path, [path.resolve()] if path else [], set()))
        for file, tree in trees:
            if tree.data != "belief":
                with _within(file):
                    block = _placed(tree, file, document)
                    if tree.data == "record":
                        document.records.append(read_record(block, now))
                    else:
                        read_rule(tree, block, document)
        methods = {frame.name: frame.composition for frame in (*graph.frames.values(), *document.frames)}
        shared = {one: dict(others) for one, others in graph.correlations.items()}
        for one, other, strength in document.correlations:
            shared.setdefault(one, {})[other] = shared.setdefault(other, {})[one] = strength
        for file, tree in trees:
            if tree.data == "belief":
                with _within(file):
                    block = _placed(tree, file, document)
                    document.beliefs.append(node := read_belief(block, now, methods, shared))
                if node.latest.composition:
                    document.warnings += _warnings(block, methods.get(node.latest.frame) == "opaque", document)
        trees.clear()  # before the collector wakes and looks through them
    return document


def _declarations(
    text: str, name: str, path: Path | None, importers: list[Path], done: set[Path]
) -> Iterator[tuple[str, Any]]:
    """Imports come first, in the order written, and each file once."""
    with _within(name):
        trees: list[Any] = parse(text.replace("\r\n", "\n").replace("\r", "\n")).children
    for block in (Block(tree) for tree in trees if tree.data == "import"):
        target = (path.parent if path else Path()) / block.name.replace("\0", " ")
        with _within(name):
            if target.resolve() in importers:
                raise LmError(block.head[0], f"the imports form a cycle through {target}")
            if len(importers) >= MAX_IMPORT_DEPTH:
                raise LmError(block.head[0], f"imports are nested more than {MAX_IMPORT_DEPTH} deep")
            if target.resolve() in done:
                continue
            try:
                imported = _decode(target)
            except LumenError as error:
                raise LmError(block.head[0], str(error)) from None
        done.add(target.resolve())
        yield from _declarations(imported, str(target), target, [*importers, target.resolve()], done)
    yield from ((name, tree) for tree in trees if tree.data != "import")


def _decode(path: Path) -> str:
    try:
        if path.exists() and not path.is_file():
            raise LumenError(f"{path}: not a file")
        data = path.read_bytes()
        return data.decode("utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig")
    except OSError as error:
        raise LumenError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise LumenError(f"{path}: not UTF-8 text") from None


def _placed(tree: Any, file: str, document: Document) -> Block:
    block = Block(tree)
    document.places[str(tree.data), block.name] = f"{file}:{block.head[0].line}:{block.head[0].column}"
    return block


def _warnings(block: Block, opaque: bool, document: Document) -> Iterator[str]:
    place = document.places["belief", block.name]
    if "prior" in block.lines and "confidence" in block.lines:
        yield f"{place}: `prior` replaces `confidence`; to keep a figure of your own, write it as `declared`"
    if opaque and "evidence" in block.lines:
        yield f"{place}: the frame is opaque, so the evidence does not move the confidence"
    items = [Block(tree) for tree in block.lines.get("evidence", ())]
    known = {name for item in items for name in (item.name, item.text("source"))}
    for item in items:
        for other in set(item.words("correlates_with")[::2]) - known:
            yield f"{place}: {item.name} correlates with {other}, which is not evidence for this belief"


@contextmanager
def _within(file: str) -> Iterator[None]:
    try:
        yield
    except LmError as error:
        raise LumenError(f"{file}:{error}") from None
