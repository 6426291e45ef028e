"""Read the marked-up examples in `data/spans`; `data/README.md` describes the markup.

`python -m training.markup FILE...` lists faulty examples, and with `--show` prints every claim that the edits make.
"""

import re
import sys
from dataclasses import dataclass, field
from pathlib import Path

from lumen_pipeline.models.words import word_spans

MARK = re.compile(
    r"\[\[(?P<open>ok|[petswg][fcvar]!?) |(?P<close>\]\])|\{(?P<old>[^{}>]*)>(?P<new>[^{}]*)\}"
    r"|(?P<name_open>\(\()(?=[^()]+\)\))|(?P<name_close>\)\))"
)
COPY = re.compile(r"@\((.+)\)")
DATA = Path(__file__).parent / "data"
ROLES = ("user", "summary", "assistant")


@dataclass
class Edit:
    start: int
    end: int
    phrase: str
    """What goes before `start`. An @ in it stands for `copied`."""
    copied: str | None


@dataclass
class Span:
    start: int
    end: int
    code: str
    edits: list[Edit] = field(default_factory=list)


@dataclass
class Example:
    role: str
    title: str
    previous: str
    text: str = ""
    spans: list[Span] = field(default_factory=list)
    names: list[tuple[int, int]] = field(default_factory=list)
    title_name: str | None = None

    def statement(self, span: Span) -> str:
        parts, at = [], span.start
        for edit in span.edits:
            parts += [self.text[at : edit.start], f" {edit.phrase.replace('@', edit.copied or '')} "]
            at = edit.end
        return " ".join("".join([*parts, self.text[at : span.end]]).split())


def parse_example(block: str) -> Example:
    header, *lines = block.strip().split("\n")
    role, _, title = (part.strip() for part in header.partition("|"))
    if role not in ROLES:
        raise ValueError(f"the role must be one of {ROLES}")
    previous = lines.pop(0)[2:] if lines and lines[0].startswith("< ") else ""
    named = re.search(r"\(\((.+?)\)\)", title)
    example = Example(role, re.sub(r"\(\(|\)\)", "", title), previous, title_name=named[1] if named else None)
    _strip_marks("\n".join(lines), example)
    if not example.text.strip():
        raise ValueError("no text")
    return example


def _strip_marks(marked: str, example: Example) -> None:
    at, span, name_start = 0, None, None
    for mark in MARK.finditer(marked):
        example.text += marked[at : mark.start()]
        at, here = mark.end(), len(example.text)
        if mark["open"]:
            if span:
                raise ValueError("claims may not nest")
            span = Span(here, here, mark["open"])
        elif mark["close"] and span:
            span.end = here
            _check_span(example, span)
            example.spans.append(span)
            span = None
        elif mark["new"] is not None:
            if not span:
                raise ValueError(f"{mark[0]} lies outside a claim")
            example.text += mark["old"]
            span.edits.append(_edit(example, here, mark["new"].strip()))
            if not mark["old"] and marked[at : at + 1] == " " and example.text[-1:] in ("", " ", "\n"):
                at += 1
        elif mark["name_open"]:
            name_start = here
        elif mark["name_close"] and name_start is not None:
            example.names.append((name_start, here))
            name_start = None
        else:
            example.text += mark[0]
    example.text += marked[at:]
    if span or re.search(r"\[\[[a-z!]{1,3} ", example.text):
        raise ValueError("a claim is not closed, or its code is unknown")


def _edit(example: Example, start: int, new: str) -> Edit:
    copy = COPY.search(new)
    earlier = "\n".join([example.title, example.previous, example.text[:start]])
    if copy and not re.search(rf"(?<!\w){re.escape(copy[1])}(?!\w)", earlier, re.IGNORECASE):
        raise ValueError(f"@({copy[1]}) does not stand, word for word, earlier in the example")
    return Edit(start, len(example.text), COPY.sub("@", new), copy[1] if copy else None)


def _check_span(example: Example, span: Span) -> None:
    cuts = {span.start, *(offset for edit in span.edits for offset in (edit.start, edit.end))}
    if any(start < cut < end for start, end in word_spans(example.text) for cut in cuts):
        raise ValueError("a mark cuts through a word: contractions and possessives are one word")
    if any(not example.text[edit.start : span.end].strip() for edit in span.edits):
        raise ValueError("an insertion needs a word after it inside the claim")


def blocks(path: Path) -> list[str]:
    return re.split(r"^@ ", path.read_text(encoding="utf-8"), flags=re.MULTILINE)[1:]


def read_blocks(folder: str) -> list[str]:
    return [block for path in sorted((DATA / folder).glob("*.txt")) for block in blocks(path)]


def main() -> None:
    count = claims = faults = 0
    for path in (Path(argument) for argument in sys.argv[1:] if argument != "--show"):
        for block in blocks(path):
            try:
                example = parse_example(block)
            except ValueError as error:
                faults += 1
                print(f"{path}: {error}\n    {block.strip()[:300]!r}")
                continue
            count, claims = count + 1, claims + len(example.spans)
            if "--show" in sys.argv:
                for span in example.spans:
                    print(span.code, example.statement(span))
    print(f"{count} examples, {claims} claims, {faults} faults")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
