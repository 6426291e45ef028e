"""Rewrite "I", "we" and "the user" as a name, and make the verbs agree."""

import re

from lumen_pipeline.language.words import lemmas_of
from lumen_pipeline.models.words import word_spans

# Each form's case, and the auxiliary that is folded into it.
FIRST_PERSON = {"i": "", "we": "", "i'm": "am", "im": "am", "we're": "are", "i've": "have", "ive": "have"}
FIRST_PERSON |= {"we've": "have", "weve": "have", "i'll": "will", "we'll": "will", "i'd": "would", "we'd": "would"}
OBLIQUE = {"me": "them", "us": "them", "my": "their", "our": "their", "mine": "theirs", "ours": "theirs"}
REFLEXIVE = {"myself", "ourselves"}
SINGULAR = {"am": "is", "are": "is", "were": "was", "have": "has", "do": "does", "aren't": "isn't", "ain't": "isn't"}
SINGULAR |= {"don't": "doesn't", "dont": "doesn't", "haven't": "hasn't", "havent": "hasn't", "weren't": "wasn't"}
PLURAL = {"am": "are", "was": "were", "wasn't": "weren't"}
MODALS = {"can", "could", "will", "would", "shall", "should", "may", "might", "must", "ought", "better", "gotta"}
MODALS |= {"cant", "wont"}
USUALLY_PAST = {"found", "saw", "fell", "felt", "wound", "bound", "bore", "ground", "quit", "hurt", "hit"}
ADVERBS = {"also", "still", "just", "never", "always", "often", "now", "already", "sometimes", "even", "ever", "both"}
ADVERBS |= {"all", "no", "longer", "quite", "rather", "very", "much", "almost", "first", "then", "too", "kinda", "so"}
ADVERBS |= {"myself", "nowadays", "seldom", "therefore", "nevertheless", "nonetheless", "thus", "somewhat", "once"}
OBJECT_STARTS = {"a", "an", "the", "my", "our", "it", "them", "to", "about", "every", "no", "some", "that", "from"}
SECOND_PERSON = re.compile(r"\byou(?:r|rs|rself|['’](?:re|ve|ll|d))?\b", re.IGNORECASE)
THE_USER = re.compile(r"\b[Tt]he [Uu]ser\b|(?:^|(?<=[.:;,\n] )|(?<=\n)|(?<=- ))[Uu]ser\b|(?<=[a-z] )User\b")
# "The user table" is about a program's users.
USER_COMPOUND = re.compile(
    r"[-_/]|\s+(?:accounts?|agent|data|database|docs|experience|guide|[Ii][Dd]s?|input|interface|manual|model"
    r"|names?|passwords?|permissions|profiles?|records|roles?|service|sessions?|settings|stories|tables?|uploads)\b"
)


def to_third_person(text: str, name: str, *, past: bool = False, pronouns: bool = True) -> str:
    """Rewrite the first person as `name`.

    `past` reads ambiguous verbs such as "cut" as past. With `pronouns`, later mentions of the subject become "they".
    """
    spans = word_spans(text)
    words = [text[start:end] for start, end in spans]
    plain = [word.lower().replace("’", "'") for word in words]
    result, introduced = list(words), False
    for index, word in enumerate(plain):
        if not _is_first_person(words, index):
            continue
        if word in REFLEXIVE:
            result[index] = "themselves"
        elif word in OBLIQUE:
            result[index] = OBLIQUE[word] if introduced else name if word in ("me", "us") else f"{name}'s"
        else:
            shared = word.startswith("we") and bool({"both", "together", "each"} & set(plain[index:]))
            plural = introduced or shared or _is_joint_subject(plain, index)
            subject = "they" if introduced else f"{name} and others" if shared else name
            helper = _auxiliary(plain, index)
            if helper:
                subject += " " + (PLURAL if plural else SINGULAR).get(helper, helper)
            elif plural:
                verb = _verb_after(plain, index)
                if verb is not None:
                    result[verb] = PLURAL.get(plain[verb], result[verb])
            elif _is_question(plain, index):
                result[index - 1] = SINGULAR.get(plain[index - 1], words[index - 1])
            else:
                _agree(plain, result, index, past)
            result[index], introduced = subject, pronouns
    return _joined(text, spans, result)


def has_verb(text: str) -> bool:
    """Return False for a bare noun phrase, such as "my little clothing store". An ambiguous word counts as a verb."""
    words = [text[start:end].lower().replace("’", "'") for start, end in word_spans(text)]
    for before, word, after in zip(words, words[1:], [*words[2:], ""], strict=False):
        lemmas = lemmas_of(word)
        if "'" in word or word in MODALS or word in SINGULAR or "AUX" in lemmas or word.endswith(("ed", "nt", "not")):
            return True
        if "VERB" in lemmas and not word.endswith("ing"):
            inflected = word not in lemmas["VERB"] or word in USUALLY_PAST
            placed = before.endswith("s") or before in ADVERBS | {"team"} or after in OBJECT_STARTS | {"in", "at"}
            if inflected or placed or "NOUN" not in lemmas or "and" in words:
                return True
    return False


def name_the_user(text: str, name: str) -> str:
    """Replace "the user" with the name, except in compounds such as "the user table"."""
    return THE_USER.sub(lambda match: match[0] if USER_COMPOUND.match(text, match.end()) else name, text)


def speaks_of_self(text: str) -> bool:
    """Return True if the text has a first-person pronoun."""
    words = [text[start:end] for start, end in word_spans(text)]
    return any(_is_first_person(words, index) for index in range(len(words)))


def _agree(plain: list[str], result: list[str], subject: int, past: bool) -> None:
    """Make the subject's verb singular in `result`, and any verb that "and" or "but" joins to it."""
    verb = _verb_after(plain, subject)
    if verb is None or not (form := _singular(plain[verb], past) or _verbed_noun(plain, subject, verb)):
        return
    result[verb] = form
    if plain[verb] in ("do", "don't", "dont"):
        return
    for index in range(verb + 1, len(plain) - 1):
        if plain[index] in MODALS | {"to", "that", "who", "which", "i", "we", "they"}:
            return
        following = _verb_after(plain, index) if plain[index] in ("and", "but") else None
        if following is not None and (form := _singular(plain[following], past)):
            takes_object = plain[following + 1 : following + 2] and plain[following + 1] in OBJECT_STARTS
            if plain[following] in SINGULAR or takes_object or "NOUN" not in lemmas_of(plain[following]):
                result[following] = form


def _verbed_noun(plain: list[str], subject: int, verb: int) -> str | None:
    """Inflect a noun that follows "I" as a verb, as in "I boulder twice a week"."""
    from lemminflect import getInflection

    word = plain[verb]
    if plain[subject] != "i" or word in MODALS or lemmas_of(word) != {"NOUN": (word,)} or word.endswith(("ing", "s")):
        return None
    return str(getInflection(word, "VBZ")[0])


def _is_first_person(words: list[str], index: int) -> bool:
    word = words[index].lower().replace("’", "'")
    before = words[index - 1].lower() if index else ""
    if words[index] in ("US", "ME", "IM") or (word in ("us", "mine") and before in ("the", "a", "coal", "gold")):
        return False
    if before.isalpha() and words[index].istitle() and word[0] != "i":  # "The Last of Us"
        return False
    if word == "i" and before in ("type", "phase", "stage", "part", "war", "grade", "level", "class", "volume"):
        return index > 1 and words[index - 2].lower() in ("the", "this", "that", "a")
    return word in FIRST_PERSON or word in OBLIQUE or word in REFLEXIVE


def _is_joint_subject(plain: list[str], index: int) -> bool:
    """Return True for the "I" of "my wife and I"."""
    if not 2 <= index <= 4 or plain[index - 1] != "and":
        return False
    return index == 2 or (plain[0] == "my" and not set(plain[:index]) & {"is", "was", "died", "left", "works"})


def _is_question(plain: list[str], index: int) -> bool:
    """Return True for the "I" of "do I still have it?", where the auxiliary before it must agree."""
    asking = index > 0 and plain[index - 1] in MODALS | {"do", "did", "am", "are", "have", "were"}
    return asking and (index == 1 or plain[index - 2] in {*".,?!", "what", "when", "where", "why", "how", "and", "so"})


def _auxiliary(plain: list[str], index: int) -> str:
    helper = FIRST_PERSON[plain[index]]
    verb = _verb_after(plain, index)
    if helper == "would" and verb is not None and plain[verb] not in lemmas_of(plain[verb]).get("VERB", (plain[verb],)):
        return "had"
    return helper


def _verb_after(plain: list[str], subject: int) -> int | None:
    for index in range(subject + 1, len(plain)):
        word = plain[index]
        if word not in ADVERBS and not (word.endswith("ly") and "VERB" not in lemmas_of(word)):
            return index
    return None


def _singular(verb: str, past: bool) -> str | None:
    """Return the third-person singular of a present-tense verb, or None for any other word."""
    from lemminflect import getInflection

    if verb in SINGULAR:
        return SINGULAR[verb]
    lemmas = lemmas_of(verb)
    if verb in MODALS or not re.fullmatch(r"[a-z]{2,}(?:-[a-z]+)?", verb):
        return None
    if not lemmas:
        stem = verb.rpartition("-")[2]
        if stem != verb and (form := _singular(stem, past)):
            return verb.removesuffix(stem) + form
        return None
    if verb not in lemmas.get("VERB", ()) or verb in USUALLY_PAST or (past and getInflection(verb, "VBD")[0] == verb):
        return None
    return str(getInflection(verb, "VBZ")[0])


def _joined(text: str, spans: list[tuple[int, int]], words: list[str]) -> str:
    gaps = [text[before[1] : after[0]] for before, after in zip([(0, 0), *spans], spans, strict=False)]
    return "".join(gap + word for gap, word in zip(gaps, words, strict=True))
