"""Scan each case into an empty home, and count the secrets that are gone and the near misses that changed.

The cases are model-written, with invented values. In each, «» encloses what must go; one without is a near miss.
"""

import json
import re
import tempfile
from collections import Counter
from datetime import datetime
from pathlib import Path
from typing import Any

from benchmarks.inputs import read_lines
from lumen_pipeline.sources.ledger import Ledger
from lumen_pipeline.sources.registry import add_source
from lumen_pipeline.sources.scan import scan
from lumen_pipeline.store.evidence import Evidence
from lumen_pipeline.store.home import Home

CASES = Path(__file__).with_name("secret_cases")
NOW = datetime(2026, 6, 1)
MARKED = re.compile("«([^»]*)»")
Case = dict[str, Any]


def written(case: Case) -> list[str]:
    return [*case["turns"], *case.get("later", ()), *(case[name] for name in ("title", "id", "file") if name in case)]


def stored(case: Case, folder: Path) -> list[str]:
    """The texts, titles, ids and file names in the home. `later` turns are another conversation, in a second scan."""
    home, source = Home(folder / "home"), folder / "source"
    plain = json.loads(MARKED.sub(r"\1", json.dumps(case, ensure_ascii=False)))
    for day, turns in enumerate(filter(None, (plain["turns"], plain.get("later"))), 1):
        roles = ("assistant", "user")
        messages = [
            {"role": roles[(len(turns) - place) % 2], "content": text, "timestamp": f"2026-03-0{day}T09:0{place}:00Z"}
            for place, text in enumerate(turns)
        ]
        chat = {"id": plain.get("id", f"chat {day}"), "title": plain.get("title"), "messages": messages}
        file = source / plain.get("file", f"{day}.jsonl")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(turns[0] if "file" in plain else json.dumps(chat), encoding="utf-8")
        source_id = add_source(home, source).source_id
        scan(home, NOW)
    rows = Evidence(home).read_all()
    texts = [text for row in rows for text in (row.text, row.title, row.conversation_id, row.message_id) if text]
    return [*texts, *(file.file for file in Ledger(home).files(source_id))]


def is_removed(case: Case, kept: list[str]) -> bool:
    """No word or number of any secret may be left, unless the case also has it outside the secrets."""
    text = "\n".join(written(case))
    telling = _words(" ".join(MARKED.findall(text))) - _words(MARKED.sub(" ", text))
    return telling.isdisjoint(_words("\n".join(kept)))


def _words(text: str) -> set[str]:
    return set(re.findall(r"[A-Za-z0-9]{2,}", text))


def measure(path: Path) -> Counter[str]:
    """Prints each case that fails."""
    counts: Counter[str] = Counter()
    for case in read_lines(path):
        with tempfile.TemporaryDirectory() as folder:
            kept = stored(case, Path(folder))
        if any(map(MARKED.search, written(case))):
            passed = is_removed(case, kept)
            counts.update(secrets=1, secrets_removed=int(passed))
        else:
            passed = set(written(case)) <= set(kept)
            counts.update(near_misses=1, near_misses_changed=int(not passed))
        if not passed:
            print(json.dumps(case, ensure_ascii=False))
    return counts


if __name__ == "__main__":
    for cases in sorted(CASES.glob("*.jsonl")):
        print(json.dumps({"set": cases.stem, **measure(cases)}))
