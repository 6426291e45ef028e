"""The subject of two bare statements, for data that does not record it."""

import re

from lumen_pipeline.claims.neighbours import PLACEHOLDER_NAME
from lumen_pipeline.core.settings import DEFAULT_USER

NAME = re.compile(r"(?!(?:The|An?|All|Each|Every|Both|No|In|On|At)\b)\b[^\W\da-z_][\w-]+")


def shared_subject(first: str, second: str) -> str:
    """The label before a colon, else "the user", else the first name that both statements hold."""
    if label := re.match(r"([\w -]{2,30}): ", first):
        return label[1]
    if DEFAULT_USER.lower() in first.lower():
        return DEFAULT_USER
    return next((name for name in NAME.findall(first) if name in NAME.findall(second)), PLACEHOLDER_NAME)
