"""What every search provider gives, and how its replies are made fit to keep."""

import re
from dataclasses import dataclass
from typing import Protocol
from urllib.parse import quote, urlsplit

from lumen_pipeline.sources.secrets import remove_secrets

RESULTS = 5
TITLE_CHARACTERS, TEXT_CHARACTERS, URL_CHARACTERS = 200, 60_000, 2000
# Terminal escapes, marks that turn text around or hide it, and halves of characters, which no file can hold.
UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2066-\u2069\ufeff\ud800-\udfff\U000e0000-\U000e007f]"
)
HOST = re.compile(r"[\w.:-]+")


@dataclass(frozen=True, slots=True)
class Page:
    """Anyone may have written any of it."""

    url: str
    title: str
    text: str
    """The provider's excerpt, or the whole page."""


class Unanswered(Exception):
    """A provider gave no usable reply. The message holds nothing that was sent or received but a status."""

    def __init__(self, reason: str, limited: bool = False) -> None:
        super().__init__(reason)
        self.limited = limited


class Provider(Protocol):
    name: str

    def search(self, query: str) -> list[Page]:
        """Empty only if the provider says that there is nothing. Otherwise it raises `Unanswered`."""


def pages_in(results: object, text_field: str) -> list[Page]:
    """A result that cannot be cited is passed over. If none can be, that is a failure and not "nothing found"."""
    if not isinstance(results, list):
        raise Unanswered("its reply has no list of results")
    pages: dict[str, Page] = {}
    for result in results:
        if len(pages) < RESULTS and isinstance(result, dict) and (url := _address(result.get("url"))):
            title = " ".join(plain(result.get("title"), TITLE_CHARACTERS).split())
            pages.setdefault(url, Page(url, title, plain(result.get(text_field))))
    if results and not pages:
        raise Unanswered("none of its results has a web address")
    return list(pages.values())


def plain(value: object, longest: int = TEXT_CHARACTERS) -> str:
    text = UNPRINTABLE.sub("", value[:longest]).strip() if isinstance(value, str) else ""
    return remove_secrets([text])[0]


def site_of(url: str) -> str:
    return (urlsplit(url).hostname or "").removeprefix("www.")


def _address(url: object) -> str | None:
    """With nothing in it that could end a link in Markdown, an attribute in HTML or a line."""
    if not isinstance(url, str) or len(url) > URL_CHARACTERS or UNPRINTABLE.search(url):
        return None
    try:
        parts = urlsplit(url.strip())
    except ValueError:
        return None
    if parts.scheme not in ("http", "https") or not HOST.fullmatch(parts.netloc):
        return None
    return quote(parts.geturl(), safe="%/:?#&=+,;@~")
