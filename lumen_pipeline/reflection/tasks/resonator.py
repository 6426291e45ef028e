"""Keep the links between beliefs that changed together, and announce the new ones."""

from collections import defaultdict

from lumen_pipeline.core.rows.reflection import Resonance
from lumen_pipeline.reflection.faculty import Faculty, Upcoming
from lumen_pipeline.reflection.shelf import RESONANCES
from lumen_pipeline.reflection.tick import Tick
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.publish import PlainTable

ANNOUNCED_PER_TICK = 10


def _work(tick: Tick) -> int:
    from lumen_pipeline.reflection.resonator import announce, find_resonances

    known = {link.resonance_id for link in RESONANCES.read(tick.home)}
    links, new = find_resonances(tick), defaultdict(list)
    for link in links:
        if link.resonance_id not in known:
            new[link.resonance_id].append(link)
    for group in list(new.values())[-ANNOUNCED_PER_TICK:]:
        announce(tick, group)
    RESONANCES.write(tick.home, links)
    return len(links)


def _tables(home: Home, upcoming: Upcoming | None) -> list[PlainTable]:
    links = RESONANCES.read(home)
    if upcoming:
        ids = {belief.belief_id for belief in upcoming[0].beliefs}
        links = [link for link in links if {link.earlier_belief_id, link.later_belief_id} <= ids]
    return [PlainTable("resonances", Resonance, links)]


FACULTY = Faculty(
    name="resonances",
    doing="Linking what changed together",
    description="A row is a link between two beliefs of different topics that changed together.",
    row_type=Resonance,
    work=_work,
    tables=_tables,
    forget=lambda home, _: RESONANCES.clear(home),
)
