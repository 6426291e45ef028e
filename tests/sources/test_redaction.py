"""Secrets beyond one conversation: in names, in other conversations, and in what older rules stored."""

from itertools import permutations

import pytest

from benchmarks.inputs import claim_on, message
from lumen_pipeline.claims.stage import refuse_credentials
from lumen_pipeline.core.memo import Memo
from lumen_pipeline.core.rows.claims import Verification
from lumen_pipeline.maintenance.scanning import scan_sources
from lumen_pipeline.models.cache import ResultCache
from lumen_pipeline.sources import ledger, messages, redaction
from lumen_pipeline.sources.observations import Observation, save_observation
from lumen_pipeline.sources.registry import add_source, list_sources
from lumen_pipeline.sources.scan import scan
from lumen_pipeline.steps.context import RunContext
from lumen_pipeline.store.evidence import Evidence
from lumen_pipeline.store.layout import REPORT_MARK
from tests.maintenance.forget.traces import traces

TIME = "2026-01-12T08:14:00Z"


@pytest.mark.parametrize("order", list(permutations(range(2))))
def test_a_secret_leaves_other_conversations_in_any_order(order, chat, write, ingest):
    files = [
        write(chat("q1", (TIME, "My wifi password is Rpt7Kq2zLp!"), (TIME, "DB_PASSWORD=postgres16"))),
        write(chat("q2", (TIME, "Type home:Rpt7Kq2zLp on the postgres16 panel."), title="Rpt7Kq2zLp fails")),
    ]
    (repeat,) = (row for row in ingest(*(files[place] for place in order)) if row.conversation_id == "q2")
    assert (repeat.title, repeat.text) == (
        "[secret removed] fails",
        "Type home:[secret removed] on the postgres16 panel.",
    )


def test_a_known_secret_leaves_an_observation(chat, write, home, now):
    add_source(home, write(chat("q1", (TIME, "My wifi password is Rpt7Kq2zLp."))))
    scan(home, now)
    save_observation(home, Observation("chat", "c", "user", "Print Rpt7Kq2zLp for the guests.", now))
    assert scan(home, now).messages_added == 1
    assert not traces(home.root, "Rpt7Kq2zLp")


def test_file_names_and_ids_are_stored_without_secrets(chat, write, home, now, tmp_path):
    folder, key = tmp_path / "notes", "sk-" + "proj-Zz3dEf6hIj9kLm2nOp5qRs8tUv1wXy4z"
    folder.mkdir()
    for password in ("Fnm8Kq2zLp", "Gnm8Kq2zLq"):
        (folder / f"2026-03-01 wifi password is {password}.md").write_text(f"I set up router {password[0]}.")
    (folder / "conversations, password Hnm8Kq2zLr.json").write_text("{")
    write(chat(key, (TIME, "I like coffee.")), path=folder / "chat.jsonl")
    add_source(home, folder)
    report = scan(home, now)
    assert report.messages_added == 3
    assert report.warnings and "nm8Kq2z" not in str(report.warnings)
    assert not traces(home.root, "nm8Kq2z", key)
    assert scan(home, now).files_read == 0
    assert list_sources(home)[0].state == "read"


def test_what_older_rules_stored_leaves_every_file_without_its_source(home, now, tmp_path, monkeypatch):
    note = tmp_path / "notes" / "2026-03-01 password Fnm8Kq2zLp.md"
    note.parent.mkdir()
    note.write_text("My password is butterfly. <private>I have epilepsy.</private> I like tea.")
    with monkeypatch.context() as older:
        for module in (messages, redaction):
            older.setattr(module, "RULES_VERSION", 0)
        older.setattr(messages, "remove_secrets", list)
        older.setattr(redaction, "remove_from_name", str)
        older.setattr(ledger, "_without_secrets", str)
        add_source(home, note.parent)
        scan(home, now)
    (stored,) = Evidence(home).read_all()
    ResultCache(home.cache).keep({"result": b"Dana has epilepsy."}, {"result": [stored.message_key]})
    (home.root / "report.html").write_bytes(REPORT_MARK + stored.text.encode())
    words = ("butterfly", "epilepsy", "Fnm8Kq2zLp")
    assert {"cache/results.sqlite", "evidence/source_files.parquet"} <= traces(home.root, *words)
    note.unlink()

    scan_sources(RunContext(home, now))
    assert not traces(home.root, *words)
    assert Evidence(home).read_all()[0].text == "My password is [secret removed]. [secret removed] I like tea."


def test_a_verified_claim_that_states_a_credential_is_refused(now):
    source = message("c", 0, "My password is amazing. I like tea.", now, "Dana")
    claims = [claim_on(source, statement) for statement in ("Dana's password is amazing.", "Dana likes tea.")]
    verdicts = refuse_credentials(
        [Verification(claim.claim_id, "verified", None, 1.0) for claim in claims], claims, Memo()
    )
    assert [row.verdict for row in verdicts] == ["unsupported", "verified"]
