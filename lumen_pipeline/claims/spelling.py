"""Give names that were typed in lowercase the capitals that the assistant's answers use."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

from lumen_pipeline.claims.language import is_function_word
from lumen_pipeline.claims.passages import prose
from lumen_pipeline.rows.evidence import Message

WORD = re.compile(r"(?<![\w./-])[A-Za-z]{3,}(?![\w/-]|\.\w)")
MID_SENTENCE = re.compile(r"[a-z,] ")


def spellings_by_conversation(messages: Iterable[Message]) -> defaultdict[str, dict[str, str]]:
    """For each conversation, the words that its assistant always capitalises, by their lowercase form."""
    forms: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    for message in messages:
        text = prose(message.text) if message.role == "assistant" else ""
        for match in WORD.finditer(text):
            # A capital that opens a sentence or a heading says nothing.
            if not match[0].istitle() or MID_SENTENCE.match(text, max(match.start() - 2, 0), match.start()):
                forms[message.conversation_key, match[0].lower()].add(match[0])
    spellings: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for (conversation, word), found in forms.items():
        if word not in found and not is_function_word(word) and (min(found).istitle() or not is_common(word)):
            spellings[conversation][word] = min(found)
    return spellings


def restore_capitals(text: str, spellings: Mapping[str, str]) -> str:
    """The length stays the same, so offsets into the text still hold."""
    return WORD.sub(lambda match: spellings.get(match[0], match[0]), text)


def is_common(word: str) -> bool:
    """An ordinary word in capitals is emphasis or SQL, not a name."""
    from lemminflect import getAllLemmas

    return bool(getAllLemmas(word))
