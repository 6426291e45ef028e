"""Words that change what a sentence asserts: negation, hedges, numbers and family ties."""

import re
from collections import defaultdict
from functools import cache

from lumen_pipeline.language.words import CARDINALS, TENS, UNITS

NEGATION = re.compile(
    r"\b(?:not|no|never|none|nor|neither|nothing|nobody|nowhere|without|cannot|nope|nah"
    r"|\w+n['’]t|(?:do|does|did|is|are|was|were|has|have|had|ca|wo|would|could|should)nt)\b",
    re.IGNORECASE,
)
HEDGE = re.compile(
    r"\b(?:might|maybe|perhaps|possibly|probably|presumably|apparently|arguably|tentatively|provisionally|(?:un)?likely"
    r"|(?<!in )(?<!of )(?<!\d )(?-i:may)(?! \d)(?= \w)|not (?:\w+ )?(?:sure|certain)|unsure|suspects?|guess(?:es)?"
    r"|seems?|appears? to|inclined|leaning|considering|thinking (?:of|about))\b",
    re.IGNORECASE,
)
NUMBER_WORDS = CARDINALS | {"twice": 2}
NUMBER = re.compile(
    rf"(?=[\d{''.join(sorted({word[0] for word in NUMBER_WORDS}))}])"  # this only spares trying each word at each place
    rf"(?:\d+(?:,\d{{3}})*(?:\.\d+)?|\b(?:(?:{'|'.join(TENS.split())})[ -](?:{'|'.join(UNITS.split()[1:10])})"
    rf"|{'|'.join(word for word in NUMBER_WORDS if word != 'one')})\b)",
    re.IGNORECASE,
)

FAMILY_TIES = {
    "mother": "mother mum mom mam mummy mommy mama ma amma",
    "father": "father dad daddy papa pa",
    "wife": "wife missus wifey",
    "husband": "husband hubby",
    "partner": "partner boyfriend girlfriend bf gf fiance fiancee fiancé fiancée",
    "son": "son",
    "daughter": "daughter",
    "brother": "brother bro",
    "sister": "sister sis",
}
# Words that can be read as a tie, though they do not name it.
LOOSE_FAMILY_TIES = {"son": "boy lad", "daughter": "girl", "partner": "wife husband dating"}


def family_ties(text: str, *, loosely: bool = False) -> set[str]:
    """Return the family ties that the text names. With `loosely`, "boy" also counts as a son, and so on."""
    named = _ties_by_word(loosely)
    return {tie for word in named.keys() & re.findall(r"\w+", text.lower()) for tie in named[word]}


@cache
def _ties_by_word(loosely: bool) -> dict[str, set[str]]:
    found = defaultdict(set)
    for tie, forms in (*FAMILY_TIES.items(), *(LOOSE_FAMILY_TIES.items() if loosely else ())):
        for word in forms.split():
            found[word].add(tie)
            found[f"{word}s"].add(tie)
    return found


def is_negated(text: str) -> bool:
    return NEGATION.search(text) is not None


def is_hedged(text: str) -> bool:
    return HEDGE.search(text) is not None


def numbers(text: str) -> set[float]:
    """Return the values written in digits or in words. A lone "one" is left out, as it is mostly a pronoun."""
    return {
        float(found.replace(",", ""))
        if found[0].isdigit()
        else sum(NUMBER_WORDS.get(word, 0) for word in re.split("[ -]", found.casefold()))
        for found in NUMBER.findall(text)
    }
