"""What the writer is shown of a marked span, and the way back from its spelling to the speaker's."""

import re
import unicodedata
from dataclasses import dataclass
from difflib import get_close_matches

from lumen_pipeline.claims.language import is_common, is_function_word
from lumen_pipeline.claims.passages import surroundings
from lumen_pipeline.language.dates import MONTHS
from lumen_pipeline.models.tagger import Passage

# The writer knows the speaker by one of these, so that what someone is called cannot sway it.
STAND_INS = ("Robin", "Morgan", "Taylor", "Jordan", "Casey", "Riley")
PLAIN_SIGNS = str.maketrans({"’": "'", "‘": "'", "“": '"', "”": '"', "`": "", "~": "about ", "→": " to ", "*": ""})
PLAIN_LETTERS = str.maketrans({"ø": "o", "Ø": "O", "ł": "l", "Ł": "L", "đ": "d", "Đ": "D", "ı": "i", "æ": "ae"})
MISCOPIED = 0.75  # from this likeness, a name that is not in the source is a slip for one that is
WORD = re.compile(r"[^\W\d_]+")


@dataclass(frozen=True, slots=True)
class Prompt:
    text: str
    stand_in: str
    source: str

    def restore(self, sentence: str, name: str) -> str:
        """The writer's sentence with the speaker's name, and with names and accents as the source has them."""
        typed = {plain(word).lower(): word for word in WORD.findall(self.source)}
        unused = {word for word in typed.keys() - set(WORD.findall(sentence.lower())) if _is_name(word)}

        def respell(match: re.Match[str]) -> str:
            if match[0] == self.stand_in:
                return name
            written = match[0].lower()
            if written not in typed and not match[0].islower() and _is_name(written):
                written = next(iter(get_close_matches(written, unused, 1, MISCOPIED)), written)
            if written not in typed or typed[written].lower() == match[0].lower():
                return match[0]
            word: str = typed[written]
            return word.upper() if match[0].isupper() else word[0].upper() + word[1:] if match[0].istitle() else word

        return WORD.sub(respell, sentence)


def _is_name(word: str) -> bool:
    return not (is_function_word(word) or is_common(word) or word.title() in MONTHS)


def prompt_for(passage: Passage, start: int, end: int) -> Prompt:
    quote, (before, after) = passage.text[start:end], surroundings(passage.text[:start], passage.text[end:])
    lead = " | ".join(filter(None, (passage.title, passage.context)))
    source = f"{lead} {before} {quote} {after}"
    name = next((each for each in STAND_INS if each.lower() not in source.lower()), STAND_INS[0])
    speaker = name if passage.role == "user" else passage.role.title()
    text = f"{lead} {speaker}: {before} [{quote}] {after} Fact for {name} in: {quote}"
    return Prompt(" ".join(plain(text).split()), name, source)


def plain(text: str) -> str:
    """Without the accents and signs that the writer cannot spell."""
    letters = unicodedata.normalize("NFKD", text.translate(PLAIN_SIGNS).translate(PLAIN_LETTERS))
    return "".join(letter for letter in letters if not unicodedata.combining(letter))
