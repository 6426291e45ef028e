"""The investigations and findings that a home keeps."""

from collections.abc import Sequence, Set
from datetime import datetime

from lumen_pipeline.core.rows.findings import Finding, Investigation
from lumen_pipeline.core.rows.questions import Proposal
from lumen_pipeline.reflection.shelf import Shelf
from lumen_pipeline.store.erasure import Erasure
from lumen_pipeline.store.home import Home

INVESTIGATIONS = Shelf("investigations", Investigation)
FINDINGS = Shelf("findings", Finding)


class Casebook:
    """Whoever changes it holds the run lock."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self.rows = {row.question_id: row for row in INVESTIGATIONS.read(home)}
        self.findings = [finding for finding in FINDINGS.read(home) if finding.question_id in self.rows]

    def findings_on(self, question_id: str) -> list[Finding]:
        return [finding for finding in self.findings if finding.question_id == question_id]

    def record(self, row: Investigation, findings: Sequence[Finding] | None = None) -> None:
        """At once, so that a crash repeats no search. `findings` replace the question's earlier ones."""
        if findings is not None:
            self.findings = [*(each for each in self.findings if each.question_id != row.question_id), *findings]
            FINDINGS.write(self._home, self.findings)
        self.rows[row.question_id] = row
        INVESTIGATIONS.write(self._home, self.rows.values())

    def proposals(self) -> list[Proposal]:
        return [proposal for row in self.rows.values() if (proposal := self._proposal(row))]

    def prune(self, before: datetime, still_open: Set[str]) -> None:
        self._drop({key for key, row in self.rows.items() if row.investigated_at < before} - still_open)

    def forget(self, erasure: Erasure) -> None:
        """A question goes with all its findings, whichever of them holds the words."""
        rows: list[Investigation | Finding] = [*self.rows.values(), *self.findings]
        self._drop({row.question_id for row in rows if erasure.takes(row)})

    def _drop(self, question_ids: Set[str]) -> None:
        self.rows = {key: row for key, row in self.rows.items() if key not in question_ids}
        self.findings = [finding for finding in self.findings if finding.question_id in self.rows]
        # Investigations first: a finding that has lost its question is never read, and goes the next time.
        INVESTIGATIONS.discard(self._home, lambda row: row.question_id not in self.rows)
        FINDINGS.discard(self._home, lambda finding: finding.question_id not in self.rows)

    def _proposal(self, row: Investigation) -> Proposal | None:
        """The user's own words come before any page's, unless they only come near the question."""
        key, keys = row.question_id, row.message_keys
        finding = next((each for each in self.findings_on(key) if each.verdict == "verified"), None)
        if finding and not row.is_close:
            return Proposal(key, finding.statement, "web", finding.retrieved_at, finding.quote, finding.url, (), keys)
        if row.remembered and row.said_at:
            return Proposal(key, row.remembered, "memory", row.said_at, row.quote or "", None, row.belief_ids, keys)
        return None
