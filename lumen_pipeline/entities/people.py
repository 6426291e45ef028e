"""Find the user, the people and pets in their life and a few possessions, and the claims that are about each.

A tie is what someone is to the speaker: a son, a manager, a cat. It is joined to a name where the evidence gives both.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from lumen_pipeline.core.rows.claims import Claim
from lumen_pipeline.core.settings import DEFAULT_USER
from lumen_pipeline.entities.mentions import (
    USER_ID,
    VOCABULARY,
    Candidate,
    Corpus,
    Link,
    Text,
    entity_id_of,
    is_everyday_word,
    name_key,
)
from lumen_pipeline.language.words import in_dictionary, lemmas_of, word_classes

MIN_POSSESSION_CONVERSATIONS = 2
NEAR = 40  # characters between a tie and a name

# For each word, the tie that it names and that tie's group.
TIES = {
    word: (words.partition("/")[0], group)
    for group, listed in VOCABULARY["ties"].items()
    for words in listed.split()
    for word in words.split("/")
}
ANY_TIE = "|".join(sorted(TIES, key=lambda word: (-len(word), word)))
# After these, the tie alone does not say who is meant.
ONE_OF_SEVERAL = "other|older|elder|younger|eldest|oldest|youngest|middle|second|ex|former|previous|old"
MODIFIER = (
    rf"{ONE_OF_SEVERAL}|new|little|big|best|good|close|twin|late|elderly|rescue|line|\d+[- ]?(?:yo|years?[- ]old)"
)
TIE = rf"(?i:(?P<modifiers>(?:(?:{MODIFIER})[ -]){{0,2}})(?P<tie>(?a:{ANY_TIE}))(?P<in_law>[- ]in[- ]law)?)(?![\w-])"
MY_TIE = rf"\b(?i:my|our) {TIE}"
TITLE = r"(?i:dr|mrs?|ms|prof)\.? "
WORD = r"[^\W\d_]{2,30}(?:-[^\W\d_]{2,30})?"
NAME = rf"(?<![\w'-])(?P<title>{TITLE})?(?P<name>{WORD})(?![\w-]|'(?!s\b)|\.\w)"

# Beside a pattern is its cue, which every text that it matches has: see `Corpus.having`.
TIE_CUE = rf"\b(?:{ANY_TIE})s?(?:[^a-z]|$)"
# These say that a word is a name.
NAMINGS = {
    re.compile(rf"{MY_TIE}(?:'s name is|'s name's| is called| is named|,? named) {NAME}"): " (?:name|called)",
    re.compile(rf"\b(?i:have|has|got|adopted) an? {TIE},? (?:called|named) {NAME}"): " (?:called|named) ",
    re.compile(rf"{NAME} is {MY_TIE}(?= ?[,.)\n]| now| and| so|$)"): " is (?:my|our) ",
}
# These hold a name only if the word looks like one. A verb such as "teach" takes a second object in the same place.
IDENTITY = re.compile(rf"{MY_TIE} is (?:now )?{NAME}(?!'s)")
NO_SECOND_OBJECT = "(?i:(?<!teach )(?<!give )(?<!buy )(?<!get )(?<!show )(?<!send ))"
APPOSITIONS = {
    re.compile(rf"\b(?i:have|has|got) (?:an?|one) {TIE}, {NAME}"): "(?:have|has|got) (?:an?|one) ",
    re.compile(rf"{NO_SECOND_OBJECT}{MY_TIE}(?: \(| |, ){NAME}(?!'s)"): "(?:my|our) ",
    re.compile(rf"{NAME}(?:, | \(){MY_TIE}(?= ?[,.)\n]|$)"): r"(?:, | \()(?:my|our) ",
    IDENTITY: f"(?:{ANY_TIE}|law) is ",
}
# These show a person, without a tie.
COMPANY = {
    re.compile(rf"\b(?i:me and|met|married|dating) {NAME}"): "(?:me and|met|married|dating) ",
    re.compile(rf"{NAME} and (?i:i)\b"): " and i",
    re.compile(rf"(?={TITLE}){NAME}"): rf"\b{TITLE}",
}
COMPANY_CUE = r"\b(?:met|married|dating|dr|mrs?|ms|prof)\b| and "
PRONOUN = r"\b(?i:he|she|hes|shes|his|her|him)\b"
PRONOUN_AFTER = re.compile(rf"{NAME}(?=(?P<between>[^\n]{{1,70}}?){PRONOUN})")
INTRODUCTION = re.compile(rf"\b(?i:my name is|my name's|my names|you can call me|please call me) {NAME}")
GREETING = re.compile(rf"\A(?i:(?:hi|hello|hey)\W{{1,3}})?(?i:i'm|i am) {NAME}(?=[,.]| and )")

TIE_WORD = re.compile(rf"\b(?a:{ANY_TIE})\b", re.IGNORECASE)
OWN_TIE = re.compile(rf"(?<!\bher )(?<!\bhis )(?<!'s )\b(?P<tie>(?a:{ANY_TIE}))s?\b", re.IGNORECASE)
PLURAL_TIE = re.compile(
    rf"\b(?:my|our|two|three|both) (?P<tie>(?a:{ANY_TIE}))s\b(?= (?:are|have|were|and)\b|[,.]|$)", re.I
)
OPENING_TIE, OPENING_NAME = re.compile(MY_TIE), re.compile(rf"(?:my )?{NAME}")
SAYS_WHO = re.compile(rf"(?:'s name is| is called| is named| is(?: now)?) {NAME}(?: \w+)?\.?$")
IS_MY_TIE = re.compile(rf" (?:is|was|became)(?: now| no longer| not)? {MY_TIE}(?!')")
TAKES_OVER = re.compile(r"\b(?:instead|replac\w+|(?:took|takes?|taken|taking) over)\b")
AUXILIARIES = ("is", "are", "was", "were", "has", "have")


@dataclass(frozen=True, slots=True)
class Tie:
    """What someone or something is to one speaker."""

    speaker: str
    word: str
    group: str

    @classmethod
    def of(cls, match: re.Match[str], speaker: str) -> "Tie":
        word, group = TIES[match["tie"].lower()]
        return cls(speaker, f"{word}-in-law", "close") if match.groupdict().get("in_law") else cls(speaker, word, group)


class People:
    """The user, and the people and things that the evidence gives a name or a close tie."""

    def __init__(self, corpus: Corpus, accounts: Collection[str] = ()) -> None:
        self._corpus = corpus
        self.user = _find_user(corpus, accounts)
        self._named: dict[str, Candidate] = dict.fromkeys(map(name_key, self.user.all_names), self.user)
        self._speakers = {name: self._speaker(name) for name in dict.fromkeys([corpus.user, *corpus.speakers])}
        self._first_said: dict[Tie | Candidate, int] = {}
        self._wording: dict[Tie, str] = {}
        self._several: set[Tie] = set()
        # For each tie, who holds it and in which conversations that is said.
        self._holders: dict[Tie, dict[Candidate, set[str]]] = defaultdict(lambda: defaultdict(set))
        self._with_ties = corpus.having(TIE_CUE)
        self._typed: dict[str, dict[str, set[str]]] = {}
        self._read_ties()
        self._read_company()
        self._by_tie = {tie: holder for tie in self._wording if (holder := self._only_holder(tie))}

    def speaker(self, name: str) -> Candidate:
        return self._speakers.get(name, self.user)

    def is_name(self, name: str) -> bool:
        return name_key(name) in self._named

    def mentioned(self) -> list[Candidate]:
        """Return those with a tie whom some claim names, even if no claim is about them."""
        statements = " ".join(claim.statement for claim in self._corpus.claims)
        words = set(map(name_key, re.findall(WORD, " ".join(set(statements.split())))))
        tied = {holder for holders in self._holders.values() for holder in holders}
        return [each for key, each in self._named.items() if key in words and each in tied]

    def link(self, claim: Claim) -> Link | None:
        """Return the person or thing that the statement opens with, unless that is the speaker.

        A statement of who holds a tie is the speaker's: a new manager must be able to replace the old one.
        """
        said = self._corpus.in_first_person[claim.claim_id]
        if opening := OPENING_TIE.match(said):
            return self._link_tie(claim, opening, said[opening.end() :])
        opening = OPENING_NAME.match(said)
        entity = opening and self._named.get(name_key(opening["name"]))
        if not opening or not entity or entity is self.speaker(claim.speaker):
            return None
        rest = said[opening.end() :]
        if IS_MY_TIE.match(rest) or re.match(rf" and {re.escape(claim.speaker)}\b", rest, re.IGNORECASE):
            return None
        if not (_is_rare(opening) or self._is_name_in(opening, claim.conversation_key)):  # "Rose" may be the flower
            return Link(entity, entity.name) if _ends_noun(rest) else None
        return Link(entity, entity.name, self._is_only_about(entity, claim, rest))

    def _link_tie(self, claim: Claim, opening: re.Match[str], rest: str) -> Link | None:
        tie = Tie.of(opening, claim.speaker)
        after = OPENING_NAME.match(rest.lstrip(", ("))
        if after and (entity := self._named.get(name_key(after["name"]))) and entity is not self.speaker(claim.speaker):
            return Link(entity, entity.name, self._is_only_about(entity, claim, rest))
        who = SAYS_WHO.match(rest)
        if (who and self.is_name(who["name"])) or not _ends_noun(rest) or _is_one_of_several(opening):
            return None
        here = [each for each, told in self._holders.get(tie, {}).items() if claim.conversation_key in told]
        entity = here[0] if len(here) == 1 else self._by_tie.get(tie)
        if not entity or not self._is_typed(tie, claim.conversation_key):
            return None
        is_known = len(here) == 1 or (tie.group == "only" and tie in self._holders)
        return Link(entity, self._description(tie), is_known and self._is_only_about(entity, claim, rest))

    def _is_only_about(self, entity: Candidate, claim: Claim, rest: str) -> bool:
        """Return False if the rest brings in anyone else, or a part that another person could take over."""
        if entity.kind != "person" or entity in self._speakers.values() or claim.frame == "project":
            return False
        others = {self._named.get(name_key(word)) for word in re.findall(WORD, rest)} - {None, entity}
        return not (others or TIE_WORD.search(rest) or TAKES_OVER.search(rest) or re.search(r"\bmy\b", rest))

    def _speaker(self, name: str) -> Candidate:
        key = name_key(name) or name
        return self._named.setdefault(key, Candidate(entity_id_of("name", key), "person", name))

    def _read_ties(self) -> None:
        """Join ties to names. A statement may have misread whose tie it is, so the speaker's own words win."""
        from_statements: list[tuple[Tie, Candidate, str]] = []
        for text in self._corpus.having(rf"(?:{ANY_TIE})s\b"):
            self._several.update(Tie.of(match, text.speaker) for match in PLURAL_TIE.finditer(text.words))
        cued = {pattern: self._corpus.having(cue) for pattern, cue in (NAMINGS | APPOSITIONS).items()}
        for text, number in self._with_ties.items():
            for match in OPENING_TIE.finditer(text.words):
                if _is_one_of_several(match) and match["modifiers"].lower().split()[0] not in ("older", "younger"):
                    self._several.add(Tie.of(match, text.speaker))
                self._note(Tie.of(match, text.speaker), match, number)
            for match in self._namings(text, [pattern for pattern, texts in cued.items() if text in texts]):
                tie = Tie.of(match, text.speaker)
                entity = self._add(match, is_thing=tie.group in ("pet", "possession"))
                self._note(tie, match, number)
                self._first_said.setdefault(entity, number)
                if entity is self.speaker(text.speaker) or re.match("(?i)ex|former|previous", match["modifiers"]):
                    continue
                if not text.claim:
                    self._holders[tie][entity].add(text.conversation)
                elif self._is_typed(tie, text.conversation, near=match["name"]):
                    from_statements.append((tie, entity, text.conversation))
        typed = {holder for holders in self._holders.values() for holder in holders}
        for tie, entity, conversation in from_statements:
            holders = self._holders.get(tie, {})
            is_taken = any(conversation in told or tie.group == "only" for told in holders.values())
            if entity in holders or not (entity in typed or is_taken):
                self._holders[tie][entity].add(conversation)
        for tie, holders in self._holders.items():
            for holder in holders:
                holder.names.append(self._description(tie))

    def _is_typed(self, tie: Tie, conversation: str, near: str = "") -> bool:
        """Return True if the conversation has a word for the tie, close to `near`. A statement may invent one."""
        if conversation not in self._typed:
            around = self._typed[conversation] = defaultdict(set)
            for text in filter(self._with_ties.__contains__, self._corpus.said_in[conversation]):
                for word in OWN_TIE.finditer(text.words):
                    words = text.words[max(word.start() - NEAR, 0) : word.end() + NEAR]
                    around[TIES[word["tie"].lower()][0]].add(words.lower())
        return any(near.lower() in words for words in self._typed[conversation][tie.word.removesuffix("-in-law")])

    def _note(self, tie: Tie, match: re.Match[str], number: int) -> None:
        self._first_said.setdefault(tie, number)
        self._wording.setdefault(tie, match["tie"].lower() + ("-in-law" if match["in_law"] else ""))

    def _namings(self, text: Text, patterns: Iterable[re.Pattern[str]]) -> Iterator[re.Match[str]]:
        for match in (match for pattern in patterns for match in pattern.finditer(text.words)):
            if match.re in NAMINGS:
                if _may_be_name(match) and (self._is_name_in(match, text.conversation) or _is_rare(match)):
                    yield match
                continue
            # What follows "my car" is its make, and what follows "my cat is" its breed.
            group = Tie.of(match, text.speaker).group
            fits = group != "possession" and (match.re is not IDENTITY or (group != "pet" and _is_rare(match)))
            if fits and _may_be_name(match) and self._is_name_in(match, text.conversation):
                yield match

    def _read_company(self) -> None:
        """Add the names that open a statement and that the speaker uses as a person's, without saying who it is."""
        openings = (OPENING_NAME.match(claim.statement) for claim in self._corpus.claims)
        distinct = {match["name"]: match for match in openings if match}
        wanted = {name.lower() for name, match in distinct.items() if _may_be_name(match)}
        wanted = {name for name in wanted if not self.is_name(name)}
        with_pronoun = self._corpus.having(PRONOUN)
        cued = {pattern: self._corpus.having(cue) for pattern, cue in COMPANY.items()}
        for text in self._corpus.having(f"{COMPANY_CUE}|{PRONOUN}") if wanted else ():
            if wanted.isdisjoint(re.findall(WORD, text.words.lower())):
                continue
            with_speaker = re.finditer(rf"^{re.escape(text.speaker)} and {NAME}", text.words)
            followed = PRONOUN_AFTER.finditer(text.words) if text in with_pronoun else ()
            before_pronoun = (m for m in followed if m["name"].lower() in wanted and self._is_antecedent(m, text))
            for match in (
                *(m for pattern, texts in cued.items() if text in texts for m in pattern.finditer(text.words)),
                *with_speaker,
                *before_pronoun,
            ):
                if match["name"].lower() in wanted and self._is_name_in(match, text.conversation):
                    self._add(match, is_thing=False)

    def _is_antecedent(self, match: re.Match[str], text: Text) -> bool:
        """Return True if nobody else is near whom "he" or "she" could mean. In a summary it is mostly the user."""
        if text.message.role != "user" or not _is_rare(match):
            return False
        words = re.compile(WORD).finditer(text.words, 0, end := match.end("between"))
        return not (TIE_WORD.search(text.words, 0, end) or any(self.is_name(word[0]) for word in words))

    def _is_name_in(self, match: re.Match[str], conversation: str) -> bool:
        return bool(match["title"]) or self._corpus.is_capitalised(match["name"].partition("-")[0], conversation)

    def _add(self, match: re.Match[str], is_thing: bool) -> Candidate:
        key, name = name_key(match["name"]), _written(match)
        new = Candidate(entity_id_of("name", key), "thing" if is_thing else "person", name)
        return self._named.setdefault(key, new)

    def _only_holder(self, tie: Tie) -> Candidate | None:
        """Return whom the tie means wherever it is said, or None if it may mean more than one."""
        holders = list(self._holders.get(tie, ()))
        if tie.group == "role" or (tie in self._several and tie.group != "possession") or len(holders) > 1:
            return None
        tie_id = entity_id_of("tie", self.speaker(tie.speaker).entity_id, tie.word)
        if holders:
            # Someone who was "my son" before his name was said keeps his id.
            if self._first_said[tie] < self._first_said[holders[0]] and holders[0] not in self._speakers.values():
                holders[0].entity_id, self._first_said[holders[0]] = tie_id, self._first_said[tie]
            return holders[0]
        if tie.group == "possession" and self._conversations_about[tie] < MIN_POSSESSION_CONVERSATIONS:
            return None
        name = f"{self.speaker(tie.speaker).name}'s {self._wording[tie]}"
        return Candidate(
            tie_id, "person" if tie.group in ("only", "close") else "thing", name, [self._description(tie)]
        )

    @cached_property
    def _conversations_about(self) -> Counter[Tie]:
        openings = ((OPENING_TIE.match(text.words), text) for text in self._corpus.texts if text.claim)
        found = {(Tie.of(match, text.speaker), text.conversation) for match, text in openings if match}
        return Counter(tie for tie, _ in found)

    def _description(self, tie: Tie) -> str:
        owner = "my" if self.speaker(tie.speaker) is self.user else f"{tie.speaker}'s"
        return f"{owner} {self._wording.get(tie, tie.word)}"


def _find_user(corpus: Corpus, accounts: Collection[str]) -> Candidate:
    """Return the user, named by the settings, else by the sources, else by how they introduce themselves."""
    user = Candidate(USER_ID, "user", corpus.user, [corpus.user])
    if corpus.user != DEFAULT_USER:
        user.names += user.name.split()[:1]
        return user
    if len(corpus.speakers) == 1 and corpus.speakers != [DEFAULT_USER]:
        user.name = corpus.speakers[0]
        return user
    if len(accounts) == 1:
        (user.name,) = accounts
        user.names += user.name.split()[:1]
        return user
    told: dict[str, set[str]] = defaultdict(set)
    for text in corpus.having("my name|call me|i'm |i am "):
        if text.speaker == DEFAULT_USER and not text.claim:
            for match in (*INTRODUCTION.finditer(text.words), *GREETING.finditer(text.words)):
                is_capitalised = corpus.is_capitalised(match["name"], text.conversation)
                looks_right = (all if match.re is GREETING else any)((is_capitalised, _is_rare(match)))
                if _may_be_name(match) and looks_right:
                    told[_written(match)].add(text.conversation)
    counts = sorted(map(len, told.values()), reverse=True)
    if counts and counts[0] > sum(counts[1:]):
        user.name = max(told, key=lambda name: len(told[name]))
    return user


def _may_be_name(match: re.Match[str]) -> bool:
    word = match["name"]
    return not (is_everyday_word(word) or word.lower() in TIES or word.isupper())


def _is_rare(match: re.Match[str]) -> bool:
    return not in_dictionary(match["name"].lower())


def _written(match: re.Match[str]) -> str:
    name = match["name"].title() if match["name"].islower() else match["name"]
    return f"{(match['title'] or '').replace('.', '').title()}{name}"


def _is_one_of_several(match: re.Match[str]) -> bool:
    return bool(re.search(rf"\b(?:{ONE_OF_SEVERAL})\b", match["modifiers"], re.IGNORECASE))


def _ends_noun(rest: str) -> bool:
    """Return True if a verb follows the tie, and not more of a noun, as in "my dog walker" or "my car insurance"."""
    word, following = [*rest.lower().split(), "", ""][:2]
    if rest.startswith(("'s ", ",")) or word in (*AUXILIARIES, "can", "cannot", "will", "does", "did", "no"):
        return True
    is_inflected = word not in lemmas_of(word).get("VERB", (word,))
    return (is_inflected and following not in AUXILIARIES) or "ADV" in word_classes(word) or word.endswith("n't")
