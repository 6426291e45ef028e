"""The one rule for staleness, over the graph that the assets declare.

A table, or a month of one, is fresh if it was built by the current code from the current data version of each table
that it reads. Dagster is told the same versions and applies the same rule. A month is skipped while it is fresh, so
the settings that decide its rows count as inputs too. A table without months is built whenever it is asked for.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from graphlib import TopologicalSorter

import dagster as dg

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.steps.context import RunContext
from lumen_pipeline.store.tables import WHOLE

ROOT = "sources"  # its rows are the evidence, which has fingerprints of its own
# Keys of an asset's metadata.
SETTINGS = "settings"
RUNS_AFTER = "runs_after"


class Graph:
    """The assets' names, edges and code versions, as their definitions have them."""

    def __init__(self, specs: Iterable[dg.AssetSpec]) -> None:
        self.specs = {spec.key.to_user_string(): spec for spec in specs}
        self.order = list(TopologicalSorter({name: self._parents(name) for name in self.specs}).static_order())

    def is_monthly(self, asset: str) -> bool:
        return self.specs[asset].partitions_def is not None

    def reads(self, asset: str) -> list[str]:
        """Return the asset's parents, less those that it only runs after."""
        return [name for name in self._parents(asset) if name not in self.specs[asset].metadata.get(RUNS_AFTER, ())]

    def ancestors(self, asset: str) -> list[str]:
        """Return every table that the asset's rows rest on, in the order of a run."""
        found = {asset}
        for name in reversed(self.order):
            if name in found:
                found.update(self.reads(name))
        return [name for name in self.order if name in found - {asset}]

    def _parents(self, asset: str) -> list[str]:
        return [dep.asset_key.to_user_string() for dep in self.specs[asset].deps]


@dataclass(frozen=True, slots=True)
class Freshness:
    """Answers from the manifests and the evidence's index. It reads no rows and loads no model."""

    graph: Graph
    run: RunContext

    def version(self, asset: str, part: str = WHOLE) -> str:
        """Return the data version of one month, or of the whole table."""
        scope, files = self.run.scope, self.run.files
        if asset == ROOT:
            return content_hash([*map(scope.fingerprint, scope.months())]) if part == WHOLE else scope.fingerprint(part)
        if part == WHOLE and self.graph.is_monthly(asset):
            months = (files.manifest(asset, month) for month in files.parts(asset))
            return content_hash([each.version for each in months if each and (each.rows or each.files)])
        manifest = files.manifest(asset, part)
        return manifest.version if manifest else ""

    def inputs(self, asset: str, part: str = WHOLE) -> dict[str, str]:
        """Return what the part would be built from now."""
        spec = self.graph.specs[asset]
        return {
            "code": spec.code_version or "",
            **{name: self.version(name, part) for name in self.graph.reads(asset)},
            **{name: self.run.setting_versions[name] for name in spec.metadata.get(SETTINGS, ())},
        }

    def is_fresh(self, asset: str, part: str = WHOLE) -> bool:
        files = self.run.files
        if asset == ROOT or (part != WHOLE and part not in self.run.scope.months() and not files.manifest(asset, part)):
            return True  # a month without messages needs no files
        return files.is_fresh(asset, part, self.inputs(asset, part))

    def stale_months(self, asset: str, months: Collection[str] = ()) -> list[str]:
        """Return those of the given months, and of all that the asset has ever built, that are not fresh."""
        return [month for month in sorted({*months, *self.run.files.parts(asset)}) if not self.is_fresh(asset, month)]

    def months_to_build(self, assets: Iterable[str]) -> list[str]:
        """Return the months that a run must build for these assets to reflect all the evidence."""
        monthly, months = filter(self.graph.is_monthly, assets), self.run.scope.months()
        return sorted({month for asset in monthly for month in self.stale_months(asset, months)})

    def is_usable(self, asset: str) -> bool:
        """Return True if the table is fresh as a whole. Months that were never built must not pass for no history."""
        if not self.graph.is_monthly(asset):
            return self.is_fresh(asset)
        wanted = self.run.all_months or not self.run.files.parts(asset)
        return not self.stale_months(asset, self.run.scope.months() if wanted else ())
