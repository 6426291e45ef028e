"""Keep secrets out of the whole evidence: those that another conversation gave away, and those older rules missed."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from secrets import token_hex
from typing import Any

import pyarrow.compute as pc

from lumen_pipeline.core.rows.evidence import StoredMessage
from lumen_pipeline.errors import LumenError
from lumen_pipeline.sources.ledger import Ledger
from lumen_pipeline.sources.merging import MessageBatch
from lumen_pipeline.sources.readers.epistemic import redact_imported
from lumen_pipeline.sources.records import RULES_VERSION
from lumen_pipeline.sources.secrets import remove_from_name, remove_secrets, removed_from
from lumen_pipeline.sources.secrets.removal import replace_spans
from lumen_pipeline.sources.secrets.values import COMPOUND, Span
from lumen_pipeline.store.atomic import write_text
from lumen_pipeline.store.evidence.imported import KINDS, ImportedRepository
from lumen_pipeline.store.evidence.messages import Segments
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.parquet import read_as

Changes = Sequence[tuple[StoredMessage, StoredMessage]]
"""Stored messages, each before and after it loses a secret."""
Listener = Callable[[Changes], None]

TEXT_COLUMNS = ["text", "title", "speaker", "conversation_id", "message_id"]
CONVERSATIONS_AT_ONCE = 2000
SECRETS_AT_ONCE = 200

# Letters and digits mixed, or a long number. Anything plainer may mean something else in another conversation.
DISTINCTIVE = re.compile(r"(?=.*\d)(?=.*[^\W\d_])[^\s<>]{8,128}|(?!0?12345|(\d)\1{4})\d{9,30}")
CORE = re.compile(r"[^\W_](?:.*[^\W_])?")
WITH_DIGIT = re.compile(r"(?<!\S)(?=\S{8})[^\s\d]*\d\S*")
RUN = re.compile(r"[^\W_]+")
# Short, so that many wrong guesses fit as well, and yet no word of a large history does by chance.
HASH_BYTES = 5


@dataclass
class SecretHashes:
    """Salted hashes of removed secrets, which recognise one wherever it turns up again."""

    salt: str
    hashes: set[str] = field(default_factory=set)
    lengths: set[int] = field(default_factory=set)

    def learn(self, secrets: Iterable[str]) -> set[str]:
        """Add the distinctive secrets, and return the new ones without the punctuation at their ends."""
        cores = {core[0] for secret in secrets if DISTINCTIVE.fullmatch(secret) and (core := CORE.search(secret))}
        new = {core for core in cores if _is_distinctive(core) and self._hash(core) not in self.hashes}
        self.hashes.update(map(self._hash, new))
        self.lengths.update(map(len, new))
        return new

    def remove(self, text: str) -> str:
        return replace_spans(text, self._find(text)) if self.hashes else text

    def _find(self, text: str) -> Iterator[Span]:
        for word in WITH_DIGIT.finditer(text):
            runs = [run.span() for run in RUN.finditer(text, *word.span())]
            ends = {end for _, end in runs}
            for start, _ in runs:
                for end in ends.intersection(start + length for length in self.lengths):
                    if self._hash(text[start:end]) in self.hashes:
                        yield start, end

    def _hash(self, secret: str) -> str:
        return hashlib.blake2s(f"{self.salt} {secret}".encode(errors="replace"), digest_size=HASH_BYTES).hexdigest()


class Redactor:
    """Removes secrets from stored and incoming messages. The caller holds the scan's lock.

    `before_change` is told of stored messages before they change, so that after a crash it is told again.
    """

    def __init__(self, home: Home, before_change: Listener | None = None) -> None:
        self._home, self._before_change = home, before_change
        self._segments, self._path = Segments(home), home.evidence / "secrets.json"
        self._version, self._known = self._load()

    def apply_newer_rules(self) -> None:
        """Search all that is stored for secrets, once for each version of the rules."""
        if self._version == RULES_VERSION:
            return
        self._home.evidence.mkdir(exist_ok=True)
        found: set[str] = set()

        def by_rules(rows: Sequence[StoredMessage]) -> list[StoredMessage]:
            titles = sorted({row.title or "" for row in rows})
            texts = [*titles, *(row.text for row in rows)]
            safe = remove_secrets(texts)
            found.update(value for pair in zip(texts, safe, strict=True) for value in removed_from(*pair))
            heading = dict(zip(titles, safe, strict=False))
            return [
                self._without_known(replace(row, text=text, title=heading[row.title or ""] or None))
                for row, text in zip(rows, safe[len(titles) :], strict=True)
            ]

        with self._segments.locked():
            keys = self._segments.index()["conversation_key"].unique().to_pylist()
        self._rewrite(keys, by_rules)
        self._learn(found)
        imported = ImportedRepository(self._home)
        rows: dict[type, list[Any]] = defaultdict(list, {kind: imported.read(kind) for kind in KINDS})
        redact_imported(rows)
        for kind in KINDS:
            imported.write(kind, rows[kind])
        Ledger(self._home).remove_secrets()
        self._version = RULES_VERSION
        self._save()

    def redact(self, batch: MessageBatch) -> MessageBatch:
        """Return the batch without any known secret, and remove its new secrets from the stored messages."""
        if self._learn(batch.secrets):
            self._save()
        messages, rewritten = ([*map(self._without_known, rows)] for rows in (batch.messages, batch.rewritten))
        notes = [replace(each, note=each.note and self._without_known(each.note)) for each in batch.notes]
        return replace(batch, messages=messages, rewritten=rewritten, notes=notes)

    def _without_known(self, row: StoredMessage) -> StoredMessage:
        remove = self._known.remove
        safe = (
            remove(row.text),
            row.title and remove(row.title),
            *(name and remove(remove_from_name(name)) for name in (row.speaker, row.conversation_id, row.message_id)),
        )
        changes = {name: value for name, value in zip(TEXT_COLUMNS, safe, strict=True) if value != getattr(row, name)}
        if row.project and remove(row.project) != row.project:
            changes["project"] = None
        return replace(row, **changes) if changes else row  # type: ignore[arg-type]

    def _learn(self, secrets: Iterable[str]) -> bool:
        """Remember the secrets, remove the new ones from the stored messages, and return True if any is new."""
        if new := sorted(self._known.learn(secrets)):
            self._rewrite(self._conversations_holding(new), lambda rows: [*map(self._without_known, rows)])
        return bool(new)

    def _conversations_holding(self, secrets: Sequence[str]) -> set[str]:
        groups = (secrets[start : start + SECRETS_AT_ONCE] for start in range(0, len(secrets), SECRETS_AT_ONCE))
        patterns, keys = ["|".join(map(re.escape, group)) for group in groups], set()
        with self._segments.locked():
            for path in (self._home.evidence / "messages").glob("[0-9]*.parquet"):
                table = read_as(path, StoredMessage)
                for holds in (
                    pc.match_substring_regex(table[name], each)
                    for name in (*TEXT_COLUMNS, "project")
                    for each in patterns
                ):
                    keys.update(table["conversation_key"].filter(holds).drop_null().to_pylist())
        return keys

    def _rewrite(self, keys: Collection[str], fix: Callable[[Sequence[StoredMessage]], list[StoredMessage]]) -> None:
        """Apply `fix` to each of these conversations, and commit those that change."""
        before, after, remaining = {}, {}, list(keys)
        for start in range(0, len(remaining), CONVERSATIONS_AT_ONCE):
            with self._segments.locked():
                stored = self._segments.load_conversations(remaining[start : start + CONVERSATIONS_AT_ONCE])
            for key, group in groupby(stored, key=lambda row: row.conversation_key):
                rows = list(group)
                if (safe := fix(rows)) != rows:
                    before[key], after[key] = rows, safe
        if not after:
            return
        if self._before_change:
            pairs = (pair for key in after for pair in zip(before[key], after[key], strict=True))
            self._before_change([(old, new) for old, new in pairs if old != new])
        with self._segments.locked():
            self._segments.commit(before, after, None)

    def _load(self) -> tuple[int | None, SecretHashes]:
        try:
            saved = json.loads(self._path.read_bytes())
            return saved["rules_version"], SecretHashes(saved["salt"], set(saved["hashes"]), set(saved["lengths"]))
        except FileNotFoundError:
            return None, SecretHashes(token_hex(16))
        except (ValueError, KeyError, TypeError):
            raise LumenError(f"{self._path} is damaged: restore it from a backup, or delete it") from None

    def _save(self) -> None:
        known = self._known
        saved = {"salt": known.salt, "hashes": sorted(known.hashes), "lengths": sorted(known.lengths)}
        write_text(self._path, json.dumps({"rules_version": self._version, **saved}))


def _is_distinctive(core: str) -> bool:
    """Return False for a stand-in such as "postgres16" or "test-db-2", which also names other things."""
    return bool(DISTINCTIVE.fullmatch(core)) and not (COMPOUND.fullmatch(core) or re.fullmatch(r"[a-z]+\d\d?", core))
