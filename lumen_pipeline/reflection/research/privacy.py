"""Turn a question into a search query, or refuse to. When in doubt, the question is not sent."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cached_property

from lumen_pipeline.core.settings import DEFAULT_USER, Settings
from lumen_pipeline.entities.service import EntityCatalogue, is_description
from lumen_pipeline.errors import LumenError
from lumen_pipeline.language.detection import is_english
from lumen_pipeline.language.words import SMALL_TALK, STOP_WORDS, word_classes
from lumen_pipeline.reflection.research.providers import UNPRINTABLE, key_in, without_key
from lumen_pipeline.sources.secrets import REPLACEMENT, remove_secrets
from lumen_pipeline.sql import script
from lumen_pipeline.store.connection import fetch
from lumen_pipeline.store.home import Home

MAX_QUERY_LENGTH = 400  # Tavily's limit, and more than that is a paste

# An "I" or a "you" that is only a manner of asking.
COURTESY = re.compile(
    r"^(?:please,? )?(?:(?:can|could|would) you (?:please )?)?(?:(?:tell|show) me|find out|look up|do you know) ",
    re.IGNORECASE,
)
HOW_TO = re.compile(r"^how (?:do|can|should|would) (?:i|you|we) (?!still\b|usually\b|normally\b)", re.IGNORECASE)
PERSON = re.compile(
    r"\b(?:i(?![/.]\w)|im|ive|me|my|mine|myself|we|(?-i:us|Us)|ours?|ourselves|you|u|ur|yours?|yourself"
    r"|he|she|him|his|hers?|the user)\b",
    re.IGNORECASE,
)
# The same in other languages, for a question too short to tell its language by.
PERSON_ABROAD = re.compile(
    r"\b(?:ich|mich|mir|mein(?:e[mnrs]?)?|wir|unser\w*|dein\w*|du|je|j(?=['’])|moi|mon|ma|mes|nous|notre|tu|vous|votre"
    r"|yo|mis?|nuestr[oa]s?|eu|meus?|minhas?|mi[oae]|miei|ik|mijn|jag|jeg)\b|[¿我私]",
    re.IGNORECASE,
)
CONTACT = re.compile(
    r"[\w.+-]@[\w-]+\.\w|\+\d[\d ()-]{7,}|\b\d{9,}|\b\d{3,5}\)?[ -]\d{3,4}[ -]?\d{3,4}\b|/(?:home|Users)/"
)


class Withheld(Exception):
    """The reason why a question is not sent. The message quotes none of it."""


class PrivacyFilter:
    """Keeps personal questions off the web. It reads the store's names once, when it is first used."""

    def __init__(self, home: Home, settings: Settings) -> None:
        self._home, self._settings = home, settings

    def query_for(self, question: str) -> str:
        """Return the query to send, without secrets, or raise `Withheld`."""
        search = self._settings.search
        text = unicodedata.normalize("NFKC", UNPRINTABLE.sub("", question))
        for variable in (search.tavily.api_key_env, search.firecrawl.api_key_env):
            text = without_key(text, key_in(variable))
        query = " ".join(remove_secrets([text])[0].replace(REPLACEMENT, " ").split())
        query = HOW_TO.sub("how to ", COURTESY.sub("", query))
        if not any(map(str.isalnum, query)):
            raise Withheld("nothing is left of it without its secrets")
        if len(query) > MAX_QUERY_LENGTH:
            raise Withheld(f"it is over {MAX_QUERY_LENGTH} characters long")
        if PERSON.search(query) or PERSON_ABROAD.search(query):
            raise Withheld('it has a word such as "I", "my", "you" or "she", so it may be about your own life')
        if not is_english(query):
            raise Withheld("only of a question in English can Lumen tell that it is not about your own life")
        if CONTACT.search(query):
            raise Withheld("it has what looks like an email address, a phone or account number, or a private path")
        if _names_any(query, search.private_words):
            raise Withheld("it has one of search.private_words")
        if self.names_someone(query):
            raise Withheld("it names you, or a person or project of yours")
        return query

    def names_someone(self, text: str) -> bool:
        """Return True if the text names the user, or one of their people or projects."""
        text = unicodedata.normalize("NFKC", text)
        return any(
            _names_any(text, _people(name) if kind == "speaker" else [name]) and (kind != "relation" or _is_name(name))
            for name, kind in self._names
            if name != DEFAULT_USER
        )

    @cached_property
    def _names(self) -> list[tuple[str, str]]:
        rows = fetch(self._home, script("select_private_names")).to_pylist() if self._home.database.exists() else []
        return [(self._settings.user, "speaker"), *self._entity_names(), *((row["name"], row["kind"]) for row in rows)]

    def _entity_names(self) -> list[tuple[str, str]]:
        """Return every proper name of an entity. A subject shows only the current one."""
        try:
            entities = EntityCatalogue.read(self._home).entities
        except LumenError:  # there is no store yet, or an older one
            return []
        names = ((name, each.kind) for each in entities for name in each.names if not is_description(name))
        return [(name, "speaker" if kind == "user" else "subject") for name, kind in names]


def _is_name(word: str) -> bool:
    """Return True if the word after "my sister" is a name: it is capitalised, or the lexicon lacks it."""
    return word.lower() not in STOP_WORDS | SMALL_TALK and (word.istitle() or not word_classes(word.lower()))


def _people(name: str) -> list[str]:
    """Return a person's name and its parts, since people go by any of them."""
    return [name, *(part for part in name.split() if len(part) > 2)]


def _names_any(query: str, names: Iterable[str]) -> bool:
    """Return True if the query holds one of the names. In a script without spaces, any occurrence counts."""
    folded = query.casefold()
    spelled = (" ".join(unicodedata.normalize("NFKC", name).casefold().split()) for name in names)
    return any(
        re.search(rf"(?<![a-z0-9]){re.escape(name)}s?(?![a-z0-9])", folded)
        for name in spelled
        if name and name in folded
    )
