"""Have the writer make a sentence of each marked span."""

from collections.abc import Sequence
from dataclasses import replace

from lumen_pipeline.claims.prompt import prompt_for
from lumen_pipeline.claims.statement import stems
from lumen_pipeline.models.cache import Origins
from lumen_pipeline.models.tagger import Passage, Span
from lumen_pipeline.models.writer import Draft, Writer


def write_drafts(marked: Sequence[tuple[Passage, Span]], origins: Origins, writer: Writer) -> list[Draft]:
    """A draft for each span.

    The writer is apt to fill a gap from the title or an earlier turn, though the message itself names the thing. So
    such a span is written again without them, and that sentence wins if it finds the thing and is surer.
    """
    drafts = writer.write([prompt_for(passage, span.start, span.end).text for passage, span in marked], origins)
    borrowing = {n: each for n, each in enumerate(marked) if _borrows(drafts[n], each[0])}
    bare = [prompt_for(replace(p, title="", context=""), span.start, span.end).text for p, span in borrowing.values()]
    seconds = writer.write(bare, [origins[n] for n in borrowing])
    for (n, (passage, span)), second in zip(borrowing.items(), seconds, strict=True):
        nearby = stems(passage.text) - stems(passage.text[span.start : span.end]) - stems(drafts[n].sentence)
        if second.fluency > drafts[n].fluency and stems(second.sentence) & nearby:
            drafts[n] = replace(second, worth=drafts[n].worth)
    return drafts


def _borrows(draft: Draft, passage: Passage) -> bool:
    return bool(stems(draft.sentence) & stems(f"{passage.title} {passage.context}") - stems(passage.text))
