"""A session of `lumen shell`: a store, a clock, and the lines to run on them."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from pathlib import Path

from lumen_pipeline.belief_store import BeliefStore, HomeStore, PartialStore, ScratchStore
from lumen_pipeline.beliefs.lm.syntax import days_in
from lumen_pipeline.cli.output import print_json
from lumen_pipeline.cli.shell.dispatch import UsageError, Words, dispatch, take_verb
from lumen_pipeline.cli.shell.reports import show
from lumen_pipeline.cli.shell.verbs import VERBS
from lumen_pipeline.core.progress import note, warn, working
from lumen_pipeline.core.text import printable
from lumen_pipeline.core.times import utc_now
from lumen_pipeline.errors import LumenError
from lumen_pipeline.store.home import Home


class Session:
    def __init__(self, home: Path | None, file: Path | None, as_of: datetime | None, partial: bool = False) -> None:
        self._as_of, self._ahead = as_of, timedelta()
        kind = PartialStore if partial else HomeStore
        self.store: BeliefStore = ScratchStore(clock=self.clock) if file else kind(home, clock=self.clock)
        self.store.zone = Home.named(home).zone()
        for warning in self.store.load(file).warnings if file else ():
            warn(warning)

    def clock(self) -> datetime:
        return (self._as_of or utc_now()) + self._ahead

    def run(self, lines: Iterable[str], as_json: bool) -> bool:
        """Run the lines, and return True if all succeeded. One that fails does not stop the rest."""
        succeeded = True
        for line in lines:
            if not line.strip() or line.lstrip().startswith(("#", "//")):
                continue
            try:
                words = Words.from_line(line)
                if (verb := take_verb(words)) == "exit":
                    break
                self._run_verb(verb, words, as_json)
            except LumenError as error:
                note(printable(f"error: {error}"))
                succeeded = False
        return succeeded

    def _run_verb(self, verb: str, words: Words, as_json: bool) -> None:
        if verb == "help":
            shown = [VERBS[take_verb(words)]] if words.left else VERBS.values()
            lines = [f"{each}\n    {each.help}" for each in shown]
            print_json(lines, indent=None) if as_json else print("\n".join(lines))
        elif verb == "advance":
            self._advance(words.text())
            clock = self.clock().isoformat(" ", "minutes")
            print_json({"clock": self.clock()}, indent=None) if as_json else print(f"The clock is at {clock} UTC.")
        else:
            with working("Working"):
                if isinstance(self.store, HomeStore):
                    self.store.refresh()
                result = dispatch(self.store, verb, words)
            show(verb, result, as_json, indent=None, zone=self.store.zone)

    def _advance(self, duration: str) -> None:
        if duration == "reset":
            self._ahead = timedelta()
        elif (days := days_in(duration)) is None:
            raise UsageError("give a duration such as 30d, 2w, 6mo or 1y, or `reset`")
        elif days >= (datetime.max - self.clock()).days:
            raise UsageError("the clock ends with the year 9999")
        else:
            self._ahead += timedelta(days=days)
            if duration.endswith("m"):
                note("`m` means minutes, as in a file; months are `mo`.")
