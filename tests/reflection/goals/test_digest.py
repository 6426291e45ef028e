import json
from datetime import timedelta

import pytest

from lumen_pipeline.maintenance.forget.plan import make_plan
from lumen_pipeline.maintenance.forget.purge import finish_forgetting
from lumen_pipeline.maintenance.forget.targets import Request
from lumen_pipeline.reflection.tasks import reflection_tables
from lumen_pipeline.reflection.tick import open_tick
from lumen_pipeline.sources.cleaning import PublishedLines, is_own_page, without_pages
from lumen_pipeline.sources.scan import scan
from lumen_pipeline.steps.publishing import republish
from lumen_pipeline.store.evidence import Evidence
from lumen_pipeline.store.parquet import read_table
from lumen_pipeline.store.tombstones import Tombstones
from lumen_pipeline.synthesis.export import export_digests
from lumen_pipeline.synthesis.history import MAX_DIGESTS, latest_digests, read_versions, record_digest
from tests.beliefs.histories import day
from tests.models.llm.asking import configure


@pytest.fixture
def moved(life):
    boston = life.say("Dana lives in Boston.", 100, topic="home")
    life.say("Dana moved to Denver.", 180, topic="home", against={"update": boston})
    life.say("Dana is allergic to *peanuts* <b>.", 10, frame="permanent", topic="food")
    life.remark("My goal is to restore the boat.", 110)


def digests(folder):
    return {path.name: path.read_text() for path in sorted(folder.glob("digest.*.md"))}


def test_a_digest_cites_what_was_learned_what_changed_and_what_is_open(moved, reflect, lumen, home):
    assert "no digest yet" in lumen("digest").err
    reflect()
    page = digests(home.root / "syntheses")["digest.2026-07-20.md"]
    assert "“Dana is allergic to \\*peanuts\\* &lt;b>.” — Dana, 2026-01-11" in page
    assert "**Before:** Dana lives in Boston.\n    > “Dana lives in Boston.” — Dana, 2026-04-11" in page
    assert "## Open questions\n\n- Are you still working on “Restore the boat”?" in page
    lines = page.splitlines()
    assert all(lines[n + 1].strip().startswith("> “") for n, line in enumerate(lines) if line.strip().startswith("- "))
    printed = lumen("digest").out
    assert printed.startswith("# Digest of 2026-07-20") and printed in page
    assert is_own_page(page) and not without_pages(printed, PublishedLines(home.history / "pages")).strip()


def test_what_the_skeptic_doubts_is_asked_and_not_told_as_learned(life, reflect, learn, lumen, home):
    life.say("Dana is a pilot.", 190)
    life.say("Dana keeps bees.", 191)
    learn(life)
    tick = open_tick(home, day(200))
    (pilot,) = (key for key, belief in tick.beliefs.items() if "pilot" in belief.statement)
    tick.think("skeptic", "audit", "Its source says less.", beliefs=[pilot], outcome="doubted")
    reflect()
    learned, asked = lumen("digest").out.split("## Open questions")
    assert "bees" in learned and "pilot" not in learned and "Is it right that you are a pilot?" in asked


def test_a_digest_has_only_what_no_earlier_one_had(moved, life, reflect, home):
    folder = home.root / "syntheses"
    reflect()
    reflect(201)
    assert list(digests(folder)) == ["digest.2026-07-20.md"]
    life.say("Dana was born in Ohio.", 1, frame="permanent")  # backfilled, and yet news
    reflect(202)
    life.say("Dana keeps bees.", 202)
    reflect(202.1)
    _, second = digests(folder).values()
    assert "Ohio" in second and "bees" in second and "new since the digest of 2026-07-20" in second
    assert "peanuts" not in second and "Denver" not in second


def test_a_first_digest_of_a_long_history_is_short_and_varied(life, reflect, lumen):
    for number in range(150):
        life.say(f"Dana owns tool {number}.", 50 + number, frame="permanent", topic="shed")
    life.say("Dana is a nurse.", 0, frame="permanent", topic="work")
    reflect()
    page = lumen("digest").out
    assert "151 beliefs" in page and "nurse" in page and len(page.splitlines()) < 40


def test_the_index_links_digests_and_exports_keep_and_move_them(moved, reflect, learn, life, home, tmp_path):
    learn(life)
    republish(home, reflection_tables)
    reflect()
    folder = home.root / "syntheses"
    assert "[2026-07-20](digest.2026-07-20.md)" in (folder / "index.md").read_text()
    before = digests(folder)
    assert republish(home, reflection_tables).warnings == () and digests(folder) == before
    home.edit_settings(lambda document: document.update(pages={"folder": str(tmp_path / "vault")}))
    republish(home, reflection_tables)
    assert (digests(folder), digests(tmp_path / "vault")) == ({}, before)
    assert (tmp_path / "vault/index.md").read_text().count("digest.2026-07-20.md") == 1


def test_old_digests_go(home):
    for number in range(MAX_DIGESTS + 3):
        record_digest(home.create(), day(0) + timedelta(number), f"Page {number}\n")
        export_digests(home)
    assert len(digests(home.root / "syntheses")) == MAX_DIGESTS
    assert len(read_versions(home, "digests")) == MAX_DIGESTS + 1
    assert latest_digests(home)[0].markdown == f"Page {MAX_DIGESTS + 2}\n"


def test_an_llm_paragraph_keeps_only_what_the_facts_back(life, reflect, lumen, home, provider, scripts):
    configure(home, provider, backend="anthropic")
    life.say("Dana keeps bees.", 190)
    life.say("Dana sells honey.", 191)
    written = [("Dana keeps bees and sells honey.", [1, 2]), ("Dana has 12 hives.", [1])]
    scripts["sentences"] = lambda _: {"sentences": [{"part": "views", "text": t, "facts": f} for t, f in written]}
    reflect()
    page = lumen("digest").out
    assert "Dana keeps bees and sells honey.[^1][^2]" in page and "hives" not in page


def test_forgetting_erases_a_goal_and_its_digest_also_outside_the_home(life, reflect, lumen, home, tmp_path):
    vault, source = tmp_path / "vault", tmp_path / "chat.jsonl"
    said = {"id": "m1", "role": "user", "timestamp": "2026-04-01T09:00:00Z", "content": "My goal is to visit Zanzibar."}
    source.write_text(json.dumps({"id": "c1", "messages": [said]}))
    home.edit_settings(lambda document: document.update(pages={"folder": str(vault)}))
    assert lumen("sources", "add", source).code == 0
    scan(home, day(200))
    life.messages += Evidence(home).read_all()
    reflect()
    (page,) = vault.glob("digest.*")
    assert "Zanzibar" in page.read_text()
    page.write_text(page.read_text().replace("## Goals", "## Goals\n\nAn edit of mine."))

    Tombstones(home).add(make_plan(home, Request(["m1"], (), (), ()), day(201)).tombstone)
    finish_forgetting(home)
    for path in (path for folder in (home.root, vault) for path in folder.rglob("*") if path.is_file()):
        content = str(read_table(path).to_pylist()).encode() if path.suffix == ".parquet" else path.read_bytes()
        assert b"anzibar" not in content, path
    assert [path.read_text().strip() for path in (home.history / "edits").iterdir()] == ["An edit of mine."]
