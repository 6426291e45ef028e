"""Find the user's projects, the names that each goes by, and the claims that are about each.

The extractor guesses a project in each conversation, and often takes a tool or a file for one. A guess stands only if
a source gives it, the user says that it is theirs, or it keeps coming back as what they talk about.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property

from lumen_pipeline.claims.tagging import LABELLED
from lumen_pipeline.core.rows.claims import Claim
from lumen_pipeline.entities.mentions import (
    VOCABULARY,
    Candidate,
    Corpus,
    Link,
    Text,
    entity_id_of,
    is_everyday_word,
    name_key,
)
from lumen_pipeline.entities.people import People
from lumen_pipeline.language.words import STOP_WORDS, in_dictionary, tokenise

MIN_CONVERSATIONS = 2  # in which a described name must be talked about
MIN_CLAIMS = 2  # that the extractor must give a name
OWN_PROJECT_CONVERSATIONS = 3  # from here a name needs no description, and "Atlas Mobile" is no spelling of "Atlas"
MISSPELLING_SIMILARITY = 0.88
MAX_NAME_WORDS = 4

WORKS, PRODUCTS = ("|".join(VOCABULARY["words"][group].split()) for group in ("works", "products"))
WORD = r"[^\W\d_]\w{0,40}(?:[-.]\w{1,40}){0,4}"
NAME = rf"(?<![\w'./-])[\"“`]?(?P<name>{WORD}(?: [A-Z]\w+){{0,3}})[\"”`]?(?![\w/(-])"
DESCRIPTION = rf"(?P<description>(?:[\w-]{{1,30}} ){{0,2}}?(?P<noun>{WORKS}|{PRODUCTS}))\b"
# Beside a pattern is its cue, which every text that it matches has: see `Corpus.having`.
DESCRIPTION_CUE = rf"(?:my|our|an?|the) (?:[^ ]+ ){{0,2}}(?:{WORKS}|{PRODUCTS})"
DESCRIPTIONS = {
    re.compile(rf"{NAME}(?:,| is| \(| [–—-]) ?(?P<owner>(?i:my|our|an?|the)) (?i:{DESCRIPTION})"): (
        rf"(?:,| is| \(| [–—-]) ?{DESCRIPTION_CUE}\b"
    ),
    re.compile(
        rf"\b(?P<owner>(?i:my|our|the|(?:building|making|writing|started|on) an?)) (?i:{DESCRIPTION})"
        rf"(?P<verb>(?: is)? (?:called|named)| is|,|) \(?{NAME}"
    ): f"{DESCRIPTION_CUE},? ",
}
BUILDING_CUE = " (?:building|developing|working on) "
BUILDING = re.compile(rf"\b(?i:i'?m|we'?re|i am|we are){BUILDING_CUE}{NAME}")
OTHER_NAME = NAME.replace("?P<name>", "?P<old>")
RENAMING_CUE = "renamed|rebranded|now called|formerly|previously (?:called|known)|used to be called"
RENAMINGS = [
    re.compile(rf"\b(?i:renamed|rebranded) (?:(?:it|the \w+) from )?{OTHER_NAME} (?:to|as) {NAME}"),
    re.compile(rf"{OTHER_NAME} (?:is now called|(?:is|was|got|has been) (?:renamed|rebranded)(?: to| as)?) {NAME}"),
    re.compile(rf"{NAME}(?:,| \(|) ?(?:formerly|(?:formerly|previously|used to be) (?:called|known as)) {OTHER_NAME}"),
]
FILE_NAME = re.compile(r"[/\\(]|\.(?!(?:com|org|net|io|app|dev)$)[a-z]{1,4}$|^[._]")
# What the extractor puts before a statement about a project that it cannot name.
UNNAMED = re.compile(r"(?:In my project, |my project's |.{1,60}? said of my project: “)?(?:[Tt]he )?")
OPENING = re.compile(NAME)
LETTERS_AND_DIGITS = re.compile(r"[^\W_]+")
AS_TOOL = re.compile(rf"\b(?:uses?|using|with|via|through|(?:runs?|hosted|built|is|now) on|to|off) {NAME}")
FIRST_PERSON = re.compile(r"\bi(?:m|ve)?\b(?![./])", re.IGNORECASE)
EVERYWHERE = re.compile(
    r"\b(?:every|any|all)(?: of)?(?: \w+){0,2} (?:repo|repos|repositor(?:y|ies)|projects?|codebases?)\b(?!')", re.I
)
HERE = re.compile(r"\b(?:this (?:repo|repository|project|codebase)|we\b.{0,60}\bhere)\b", re.IGNORECASE)


@dataclass(eq=False)
class _Name:
    """One name, in any case and punctuation, with what shows that it is a project's."""

    spellings: Counter[str] = field(default_factory=Counter)
    is_given: bool = False
    """A source gives it as the repository or project."""
    is_declared: bool = False
    claims: int = 0
    conversations: set[str] = field(default_factory=set)
    """Those in which it is what a claim is about."""
    descriptions: list[str] = field(default_factory=list)

    @property
    def spelling(self) -> str:
        return self.spellings.most_common(1)[0][0]

    @cached_property
    def words(self) -> list[str]:
        return tokenise(self.spelling)

    @property
    def stands_alone(self) -> bool:
        return self.is_given or len(self.conversations) >= OWN_PROJECT_CONVERSATIONS


class Projects:
    """The projects that the evidence shows."""

    def __init__(self, corpus: Corpus, people: People) -> None:
        self._corpus, self._people = corpus, people
        self._names: dict[str, _Name] = {}  # by key, the first said first
        self._as_tool: dict[str, set[str]] = defaultdict(set)
        self._in_repository: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        self._renamings: list[tuple[str, str]] = []
        self._building, self._renaming = corpus.having(BUILDING_CUE), corpus.having(RENAMING_CUE)
        self._describing = [(pattern, corpus.having(cue)) for pattern, cue in DESCRIPTIONS.items()]
        for text in corpus.texts:
            self._read(text)
        self._by_key = self._join()
        self._beginnings = {key[:end] for key in self._by_key for end in range(len(key) + 1)}
        self._by_description = self._describe()
        self._named_in: dict[str, list[tuple[int, Link]]] = {}

    def given(self) -> list[Candidate]:
        """Return the projects that sources give, even if no claim is about them."""
        return [self._by_key[key] for key, name in self._names.items() if name.is_given]

    def link(self, claim: Claim) -> Link | None:
        """Return the project that the claim is about, or None if it is about a person or the project is not known."""
        if _holds_everywhere(claim.statement) or _holds_everywhere(claim.quote):
            return None
        said, message = self._corpus.in_first_person[claim.claim_id], self._corpus.by_key[claim.message_key]
        repository = self._link(message.project or "")
        if claim.subject != claim.speaker and (written := self._link(claim.subject)):
            return written
        if not _is_about_work(claim, said, in_repository=repository is not None):
            return None
        if (opening := _opening(said)) and (named := next(self._mentions(opening), None)):
            return named
        if repository or claim.frame not in ("project", "event"):
            found = repository
        elif mentioned := list(self._mentions(f"{said}\n{claim.quote}")):
            return _only(mentioned)
        else:
            found = self._link_by_context(claim, said)
        # "I use Neovim" may hold wherever it was said.
        may_be_personal = FIRST_PERSON.search(claim.quote) and not HERE.search(claim.quote)
        return Link(found.entity, found.name) if found and may_be_personal else found

    def _link_by_context(self, claim: Claim, said: str) -> Link | None:
        """Return the one project that the conversation names, else the one that the claim describes."""
        conversation = claim.conversation_key
        if conversation not in self._named_in:
            self._named_in[conversation] = [
                (text.message.position, link)
                for text in self._corpus.said_in[conversation]
                for link in self._mentions(f"{text.message.title or ''}\n{text.words}")
            ]
        named = self._named_in[conversation]
        before = [link for position, link in named if position <= claim.position]
        if (only := _only([link for _, link in named])) and before:
            return only
        same_message = _only([link for position, link in named if position == claim.position])
        if near := same_message or self._described(f"{said}\n{claim.quote}") or _only(before):
            return Link(near.entity, near.name)
        earlier = [text.words for text in self._corpus.said_in[conversation] if text.message.position <= claim.position]
        return None if named else self._described("\n".join(earlier))

    def _described(self, text: str) -> Link | None:
        """Return the one project that "the app" or the like stands for. Another may be meant, so it is never sure."""
        found = re.finditer(rf"\b(?:the|my|our) {DESCRIPTION}", text.lower())
        links = [link for match in found if (link := self._by_description.get(match["description"]))]
        return _only(links)

    def _link(self, name: str) -> Link | None:
        entity = self._by_key.get(key := name_key(name))
        return Link(entity, self._names[key].spelling, is_sure=True) if entity else None

    def _mentions(self, text: str) -> Iterator[Link]:
        """Yield the projects that the text names. A dictionary word counts only with a capital."""
        words = LETTERS_AND_DIGITS.findall(text) if self._by_key else []
        keys, end = list(map(name_key, words)), 0
        for start in [number for number, key in enumerate(keys) if key in self._beginnings]:
            if start < end:
                continue
            sizes = range(min(MAX_NAME_WORDS, len(words) - start), 0, -1)
            size = next((n for n in sizes if "".join(keys[start : start + n]) in self._by_key), 0)
            is_plain = size == 1 and words[start].islower() and in_dictionary(words[start])
            if size and not is_plain and (link := self._link("".join(keys[start : start + size]))):
                yield link
            end = start + size

    def _read(self, text: Text) -> None:
        if project := text.message.project:
            self._name(project).is_given = True
        if text.claim:
            self._read_claim(text, text.claim)
        elif (label := LABELLED.match(text.words)) and label[1].lower() not in ("none", "unknown"):
            self._name(label[1]).is_declared = True
        for match in BUILDING.finditer(text.words) if text in self._building else ():
            if self._looks_like_name(match["name"], text):
                self._name(match["name"]).conversations.add(text.conversation)
        for pattern, cued in self._describing:
            for match in pattern.finditer(text.words) if text in cued else ():
                if self._looks_like_name(match["name"], text):
                    self._read_description(match, text)
        for pattern in RENAMINGS if text in self._renaming else ():
            for match in pattern.finditer(text.words):
                names = (match["old"], match["name"])
                if all(name_key(each) in self._names or self._looks_like_name(each, text) for each in names):
                    for each in names:
                        self._name(each)
                    self._renamings.append((name_key(names[0]), name_key(names[1])))

    def _read_claim(self, text: Text, claim: Claim) -> None:
        subject = claim.subject if claim.subject != claim.speaker else None
        for match in AS_TOOL.finditer(text.words):
            self._as_tool[name_key(match["name"])].add(text.conversation)
        if subject and text.message.project:
            self._name(subject)
            self._in_repository[name_key(subject)][name_key(text.message.project)].add(text.conversation)
        elif subject:
            self._name(subject).claims += 1
            self._name(subject).conversations.add(text.conversation)
        elif claim.frame == "project" and not text.message.project:
            for opening in filter(None, (_opening(text.words), _opening(claim.quote))):
                if not in_dictionary(opening.lower()) and self._looks_like_name(opening, text):
                    self._name(opening).conversations.add(text.conversation)

    def _read_description(self, match: re.Match[str], text: Text) -> None:
        name, description = self._name(match["name"]), match["description"].lower()
        owner, verb = match["owner"].lower(), match.groupdict().get("verb")
        is_own = owner not in ("a", "an", "the")
        # "My project uses ..." has a word in the same place, and so has "my project is Django".
        if (
            is_own
            and verb not in ("", " is")
            and (match["noun"].lower() in WORKS.split("|") or verb not in (None, ","))
        ):
            name.is_declared |= not text.claim
        if (is_own and verb != "") or (text.claim and text.claim.frame == "project" and verb is None):
            name.conversations.add(text.conversation)
        if STOP_WORDS.isdisjoint(description.split()) and not description.endswith(("project", "repo", "repository")):
            name.descriptions.append(description)

    def _name(self, spelling: str) -> _Name:
        name = self._names.setdefault(name_key(spelling), _Name())
        name.spellings[spelling] += 1
        return name

    def _looks_like_name(self, name: str, text: Text) -> bool:
        first = name.split()[0]
        if is_everyday_word(first) or FILE_NAME.search(name):
            return False
        return not in_dictionary(first.lower()) or (
            not first.islower() and self._corpus.is_capitalised(first, text.conversation)
        )

    def _is_project(self, key: str) -> bool:
        name = self._names[key]
        if name.is_given or name.is_declared:
            return True
        if self._people.is_name(key) or FILE_NAME.search(name.spelling) or is_everyday_word(name.spelling):
            return False
        needed = MIN_CONVERSATIONS if name.claims or name.descriptions else OWN_PROJECT_CONVERSATIONS
        recurs = name.claims >= MIN_CLAIMS or len(name.conversations) >= needed
        return recurs and len(name.conversations) > len(self._as_tool[key])

    def _join(self) -> dict[str, Candidate]:
        """Return the project for each name's key. Spellings, former names and repositories of one project share it."""
        accepted = [key for key in self._names if key and self._is_project(key)]
        group = {key: [key] for key in accepted}

        def join(one: str, other: str) -> None:
            both = list(dict.fromkeys([*group.get(one, [one]), *group.get(other, [other])]))
            group.update(dict.fromkeys(both, both))

        current: dict[str, int] = {}
        for number, (old, new) in enumerate(self._renamings, 1):
            if old in group or new in group:
                join(old, new)
                current[new] = number
        for key, name in self._names.items():
            is_variant = key and not name.stands_alone and (name.claims or key in group or key in self._in_repository)
            if is_variant and (fuller := self._spelled_otherwise(key, accepted)):
                join(key, fuller)
        for key, repositories in self._in_repository.items():
            (repository, conversations), *others = repositories.items()
            if key in group and not (others or self._names[key].is_given) and len(conversations) >= MIN_CONVERSATIONS:
                join(key, repository)

        by_key: dict[str, Candidate] = {}
        places = {key: number for number, key in enumerate(self._names)}
        for first in (key for key in self._names if key in group and key not in by_key):
            keys = sorted(group[first], key=places.__getitem__)
            best = max(keys, key=lambda key: (current.get(key, 0), *self._weight(key)))
            spellings = [spelling for key in keys for spelling in self._names[key].spellings]
            entity = Candidate(entity_id_of("project", first), "project", self._names[best].spelling, spellings)
            by_key.update(dict.fromkeys(keys, entity))
        return by_key

    def _weight(self, key: str) -> tuple[bool, int, int]:
        return self._names[key].is_given, len(self._names[key].conversations), -len(key)

    def _spelled_otherwise(self, key: str, accepted: list[str]) -> str | None:
        """Return the one better-known project whose name begins or ends this one, extends it, or is nearly it."""
        least = self._weight(key) if key in accepted else ()
        better = [other for other in accepted if self._weight(other) > least]
        found = [other for other in better if _overlaps(self._names[key].words, self._names[other].words)]
        if not found and not re.search(r"\d", key):
            found = get_close_matches(key, better, 2, MISSPELLING_SIMILARITY)
        return found[0] if len(found) == 1 else None

    def _describe(self) -> dict[str, Link]:
        """Return the project for each description that fits only one, also in its shorter forms."""
        fitting: dict[str, dict[Candidate, None]] = defaultdict(dict)
        for key, entity in self._by_key.items():
            for words in map(str.split, self._names[key].descriptions):
                for start in range(len(words)):
                    fitting[" ".join(words[start:])][entity] = None
        links = {text: Link(next(iter(found)), f"the {text}") for text, found in fitting.items() if len(found) == 1}
        for link in links.values():
            link.entity.names.append(link.name)
        return links


def _holds_everywhere(text: str) -> bool:
    lower = text.lower()
    return ("repo" in lower or "project" in lower or "codebase" in lower) and bool(EVERYWHERE.search(text))


def _is_about_work(claim: Claim, said: str, in_repository: bool) -> bool:
    """Return False if the claim is about the speaker: their life, their tastes, or how they like to be helped."""
    if claim.frame == "project" or claim.subject != claim.speaker or re.search(r"\bmy project\b", said):
        return True
    if not in_repository and claim.kind != "causal":
        return False
    is_personal = re.search(rf"\bmy\b|(?<!\w){re.escape(claim.speaker)}(?!\w)", said, re.IGNORECASE)
    if in_repository:
        # A quoted rule names its speaker, but is no more about them for that.
        is_rule = claim.kind == "procedural" and claim.statement.endswith(f" said: “{claim.quote}”.")
        return not is_personal or is_rule or bool(HERE.search(claim.quote))
    return not is_personal


def _opening(said: str) -> str | None:
    """Return the word or name that a sentence is about."""
    lead = UNNAMED.match(said)
    found = OPENING.match(said[lead.end() if lead else 0 :])
    return found["name"] if found else None


def _only(links: list[Link]) -> Link | None:
    return links[0] if len({link.entity for link in links}) == 1 else None


def _overlaps(one: list[str], other: list[str]) -> bool:
    shorter, longer = sorted((one, other), key=len)
    return longer[: len(shorter)] == shorter or (longer[0] in ("the", "project") and longer[1:] == shorter)
