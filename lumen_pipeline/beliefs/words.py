"""Text as words, for search, entities and conflicts."""

import re

# A script without spaces gives a word to a character. `C++` and `C#` keep their signs.
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
WORD = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+[+#]*")
STOPWORDS = frozenset(
    WORD.findall(
        "a about also an and are as at be been but by can for from had has have he her his how i if in into is it its "
        "my not of on or our she than that the their them then there these they this to was we were what when which "
        "who will with would you your"
    )
)


def words(text: str) -> list[str]:
    return WORD.findall(text.casefold())


def terms(text: str) -> list[str]:
    """The words of three bytes or more, less the stopwords."""
    return [word for word in words(text) if word not in STOPWORDS and len(word.encode()) >= 3]
