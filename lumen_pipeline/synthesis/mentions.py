"""Find the people, projects and things that a statement names."""

import re
from collections import defaultdict
from collections.abc import Sequence

from lumen_pipeline.core.rows.entities import Entity, EntityName
from lumen_pipeline.language.dates import MONTHS

WORD = re.compile(r"\w+(?:-\w+)*")
LONGEST_NAME = 4
OWNED = re.compile(r"(?:my|our) (.+)", re.IGNORECASE)


class Mentions:
    """A name counts only as it is capitalised, since Will and Rose are words too, and only if one entity has it."""

    def __init__(self, entities: Sequence[Entity], names: Sequence[EntityName] = ()) -> None:
        users = {entity.entity_id: entity.name for entity in entities if entity.kind == "user"}
        holders = defaultdict(set)
        for row in (*(EntityName(entity.entity_id, entity.name) for entity in entities), *names):
            if owned := OWNED.fullmatch(row.name):
                forms = [f"{user}'s {owned[1]}" for user in users.values()]
            else:
                described = row.name.casefold().startswith("the ") or row.name in MONTHS
                forms = [] if described else [row.name, row.name[:1].upper() + row.name[1:]]
            for form in forms:
                holders[tuple(WORD.findall(form))].add(row.entity_id)
        self._holder = {name: min(ids) for name, ids in holders.items() if len(ids) == 1 and not ids & users.keys()}
        self._last_words = {word for name in self._holder for word in name[-1:]}

    def in_text(self, text: str) -> set[str]:
        """Return the ids of the entities that the text names, without the user's."""
        words = WORD.findall(text)
        if self._last_words.isdisjoint(words):
            return set()
        ends = [end for end, word in enumerate(words, start=1) if word in self._last_words]
        runs = (tuple(words[start:end]) for end in ends for start in range(max(0, end - LONGEST_NAME), end))
        return {self._holder[run] for run in runs if run in self._holder}
