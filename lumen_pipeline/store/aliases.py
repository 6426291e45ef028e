"""Former ids of beliefs. An id comes from a belief's earliest claim, so a backfill can change it."""

from collections.abc import Mapping, Sequence

from lumen_pipeline.core.rows.beliefs import Alias, Support
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.parquet import read_rows, write_rows

LEDGER = "belief_ids.parquet"


def track_belief_ids(home: Home, supports: Sequence[Support]) -> list[Alias]:
    """Remember which claims each id stands for, and lead every former id to the belief that holds them now.

    An id follows the earliest of its claims that is still evidence. So aliases never chain, an id that comes
    back is no alias, and one whose claims are all gone leads nowhere.
    """
    ledger = home.history / LEDGER
    holder = {support.claim_id: support.belief_id for support in supports}
    current = set(holder.values())
    former = [support for support in read_rows(ledger, Support) if support.belief_id not in current]
    write_rows(ledger, Support, [*former, *supports])
    aliases: dict[str, str] = {}
    for support in former:
        if support.claim_id in holder:
            aliases.setdefault(support.belief_id, holder[support.claim_id])
    return [Alias(old_id, belief_id) for old_id, belief_id in aliases.items()]


def carry_belief_ids(home: Home, successors: Mapping[str, str]) -> None:
    """Make the ids that stood for each claim stand for its successor too: the same fact under another quote."""
    rows = []
    for support in read_rows(home.history / LEDGER, Support):
        rows += [support, Support(successors.get(support.claim_id, support.claim_id), support.belief_id)]
    write_rows(home.history / LEDGER, Support, dict.fromkeys(rows))
