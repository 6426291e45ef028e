"""The project that a passage is about."""

import re

from lumen_pipeline.claims.spelling import is_common
from lumen_pipeline.models.tagger import Passage

LABELLED = re.compile(r"\W*Project\**:[ *]*([\w'’&-]+(?: [\w'’&-]+){0,3}?)\**(?: *[.,;(\n]| [–—-] |$)")


def project_of(passage: Passage, tagged: str | None) -> str | None:
    """The name that the tagger found, unless it is an ordinary noun there; else what a "Project:" label says."""
    if tagged and not _is_ordinary(tagged, passage.text):
        return tagged.removeprefix("Project ")
    label = LABELLED.match(passage.text)
    return label[1] if label and label[1].lower() not in ("none", "unknown") else None


def _is_ordinary(name: str, text: str) -> bool:
    """As "ferry" is in "our ferry timetable", whatever capital it has at the start of a title."""
    return is_common(name.lower()) and bool(re.search(rf"\b(?i:the|our|my|an?) {re.escape(name.lower())} \w", text))
