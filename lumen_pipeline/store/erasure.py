"""What a forget takes from reflection."""

from collections.abc import Set
from dataclasses import astuple, dataclass
from typing import Any

from lumen_pipeline.store.keywords import key_words
from lumen_pipeline.store.tombstone_filter import TombstoneFilter, strings_in


@dataclass(frozen=True)
class Erasure:
    """Reflections can be had again, so it errs towards removal."""

    tombstones: TombstoneFilter
    messages: Set[str]
    """The keys of the messages that go or are cut."""
    words: Set[str]
    """The key words that nothing left in the home holds."""

    def takes(self, row: Any) -> bool:
        """Whether a dataclass row rests on what is forgotten, by any key that it holds, or echoes it in any field."""
        return any(text in self.messages or self.echoed_in(text) for text in strings_in(astuple(row)))

    def echoed_in(self, text: str) -> bool:
        return not self.words.isdisjoint(key_words(text)) or self.tombstones.matches(text)
