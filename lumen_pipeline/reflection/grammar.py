"""Parse a statement into subject, verb and rest, and reword it for the user."""

import re
from dataclasses import dataclass
from functools import lru_cache

from lumen_pipeline.claims.third_person import ADVERBS, MODALS, OBJECT_STARTS, USUALLY_PAST
from lumen_pipeline.language.words import content_words, lemmas_of, stem
from lumen_pipeline.models.words import WORD

PLURAL = {"is": "are", "was": "were", "has": "have", "does": "do"}
PLURAL |= {f"{one}n't": f"{many}n't" for one, many in PLURAL.items()}
AUXILIARIES = {*PLURAL, *PLURAL.values(), "can't", "cannot", "won't"} | MODALS - {"better"}
DETERMINERS = {"the", "a", "an", "their", "his", "her", "its", "of", "for", "on", "in", "at", "to"}
THEY = {"they": "you", "them": "you", "their": "your", "theirs": "yours", "themselves": "yourself"}
THEY |= {"they're": "you're", "they've": "you've", "they'll": "you'll", "they'd": "you'd"}
MAX_SUBJECT_WORDS = 6


@dataclass(frozen=True, slots=True)
class Clause:
    """The main clause of a statement."""

    scope: str
    """The project's name before a colon, if any."""
    subject: str
    adverbs: str
    verb: str
    rest: str

    @property
    def lemma(self) -> str:
        return lemma_of(self.verb)

    @property
    def next_word(self) -> str:
        """The first word after the verb that is not an adverb."""
        return next((word for word in self.rest.split() if not is_adverb(word)), "")

    @property
    def is_past(self) -> bool:
        """True in the past tense and in the perfect."""
        if self.verb in ("has", "have"):
            participle = (
                self.rest.removeprefix("been ").partition(" ")[0] if self.next_word == "been" else self.next_word
            )
            return participle not in ("got", "been") and is_past(participle)
        return is_past(self.verb) or self.verb in ("didn't", "wasn't", "weren't")


def parse(statement: str, about: str) -> Clause | None:
    """Return the main clause, or None for a fragment.

    `about` is the belief's subject, which need not be the sentence's.
    """
    text = " ".join(statement.replace("’", "'").split()).rstrip(".")
    scope, text = (about, text[len(about) + 2 :]) if text.startswith(f"{about}: ") else ("", text)
    words = re.sub(r"(?<=[a-z])'s (?=an? )", " is ", text).split()
    if scope and words and is_past(words[0]) and words[1:2] in (["with"], ["on"], ["in"], ["by"], ["through"]):
        return Clause("", scope, "", "is", text)  # as in "built with ..."
    verb_at = next(
        (at for at in range(1, min(len(words), MAX_SUBJECT_WORDS + 1)) if _is_main_verb(words, at, about)), None
    )
    if verb_at is None:
        return None
    end = verb_at
    while end > 1 and is_adverb(words[end - 1]):
        end -= 1
    subject = " ".join(words[:end])
    subject = subject.removesuffix(",") if subject.count(",") == 1 else subject
    # A subject that trails off, holds a clause of its own or ends in a second subject.
    if subject.endswith("'s") or re.search(r"\b(?:who|that|which|where)\b|:", subject) or subject.count(",") == 1:
        return None
    if words[end - 1] in DETERMINERS:
        return None
    if about and subject.endswith(f" {about}") and not re.search(rf"\b(?:and|for|of) {re.escape(about)}$", subject):
        return None
    return Clause(scope, subject, " ".join(words[end:verb_at]), words[verb_at], " ".join(words[verb_at + 1 :]))


def _is_main_verb(words: list[str], at: int, about: str) -> bool:
    word, before = words[at], words[at - 1]
    if word in AUXILIARIES or word in ("wanna", "gonna"):
        return True
    if not word.islower() or before.lower() in DETERMINERS or before.endswith("'s") or is_adverb(word):
        return False
    if "VERB" not in lemmas(word) or word.endswith("ing"):
        return False
    inflected = word not in lemmas(word)["VERB"] or word in USUALLY_PAST
    if " ".join(each for each in words[:at] if not is_adverb(each)).casefold() == about.casefold():
        return True
    # In "the road shoes are" and "offsite backups go", a noun only looks like the verb.
    if AUXILIARIES.intersection(words[at + 1 : at + 4]) and {*OBJECT_STARTS, "what"}.isdisjoint(words[at + 1 : at + 2]):
        return False
    following = words[at + 1] if at + 1 < len(words) else ""
    if word.endswith("s") and "NOUN" in lemmas(word) and list(lemmas(following)) == ["VERB"]:
        return following not in lemmas(following)["VERB"]
    return inflected or before.endswith("s") or (before.istitle() and words[at - 2] == "and")


def to_second_person(text: str, user: str, quote: str = "") -> str:
    """Replace the user's name with "you", and "they" too unless the quote shows that it means others."""
    text = text.replace("’", "'")
    named = re.sub(rf"(?<!\w){re.escape(user)}('s)?(?![\w-])", _placeholder, text, flags=re.I if " " in user else 0)
    theirs = not THEY.keys().isdisjoint(WORD.findall(quote.lower().replace("’", "'")))
    done, position, before, subject, met = "", 0, "", False, False
    for match in WORD.finditer(named):
        word = said = match[0]
        if word in ("\0", "\1"):
            said, met = "you" if word == "\0" else "your", True
            subject |= word == "\0" and not done
        elif met and not theirs and word in THEY:
            said = THEY[word]
        elif before == "you" and (word in PLURAL or is_third_person(word)):
            said = PLURAL.get(word) or lemma_of(word)
        elif subject and before in ("and", "but") and (word in PLURAL or is_third_person(word)):
            takes_object = OBJECT_STARTS.intersection(named[match.end() :].split()[:1])
            if takes_object or "NOUN" not in lemmas(word) or (quote and word not in quote):
                said = PLURAL.get(word) or lemma_of(word)
        done, position = done + named[position : match.start()] + said, match.end()
        if not is_adverb(word):
            before = said if said != "you" or before not in DETERMINERS else ""
    return done + named[position:]


def _placeholder(match: re.Match[str]) -> str:
    return "\1" if match[1] else "\0"


def without_afterthought(text: str) -> str:
    """Drop a detail after a comma, which reads badly in a question: "a nurse, night shifts"."""
    head, _, tail = text.partition(", ")
    belongs = re.search(r",|\b(?:and|but|or|20\d\d)\b", tail)
    return text if belongs or len(head.split()) < 2 else head


def uncapitalised(text: str) -> str:
    """Lower the first letter for use within a sentence, unless the first word is a name."""
    first, second, *_ = [*text.split(), "", ""]
    plain = first.lower() in ("the", "a", "an", "all", "every", "each", "one", "no", "everything")
    # Alone before its verb, a singular noun is as likely a name: Mark, Rose.
    noun_follows = second.islower() and "NOUN" in lemmas(second) and second != "still" and not is_third_person(second)
    compound = noun_follows and lemmas(first.lower())
    common = compound or (is_plural(first.lower()) and not second.istitle())
    return text[0].lower() + text[1:] if plain or common else text


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def is_absolute(*statements: str) -> bool:
    """Return True if a statement says "never" or "always", and so cannot have changed over time."""
    return any(re.search(r"\b(?:never|always)\b", statement) for statement in statements)


def is_adverb(word: str) -> bool:
    return word in ADVERBS or word == "only" or (word.endswith("ly") and "ADV" in lemmas(word))


def is_third_person(word: str) -> bool:
    return word.endswith("s") and word not in lemmas(word).get("VERB", (word,))


def is_plural(noun: str) -> bool:
    return noun.endswith("s") and lemmas(noun).get("NOUN", (noun,))[0] != noun


def is_past(word: str) -> bool:
    if word in AUXILIARIES:
        return word in ("was", "were")
    inflected = word not in lemmas(word).get("VERB", (word,)) and not word.endswith(("s", "ing"))
    return inflected or word in USUALLY_PAST or word in ("put", "set", "cut", "let")


def is_verb(word: str) -> bool:
    """Return True for a verb in its base form."""
    return word in lemmas(word).get("VERB", ())


@lru_cache(maxsize=100_000)
def lemma_of(verb: str) -> str:
    return lemmas(verb).get("VERB", (verb,))[0]


def inflected(lemma: str, tag: str) -> str:
    from lemminflect import getInflection

    return str(next(iter(getInflection(lemma, tag)), lemma))


def lemmas(word: str) -> dict[str, tuple[str, ...]]:
    return lemmas_of(word) if word.isalpha() else {}


def stems(text: str) -> frozenset[str]:
    """Return the stems of the content words' lemmas, so that "ran" matches "running"."""
    return frozenset([term_of(word) for word in content_words(text) if len(word) > 1 or not word.isascii()])


@lru_cache(maxsize=100_000)
def term_of(word: str) -> str:
    return stem(lemma_of(word))
