import json

from lumen_pipeline.query import Memory
from lumen_pipeline.store.home import Home
from tests.pipeline.running import column, lumen
from tests.sources.epistemic_db import add_summaries, write_epistemic


def test_a_move_from_epistemic_memory(tmp_path):
    home = Home(tmp_path / "home")

    def report(*arguments):
        command = lumen(*arguments, "--json", "--home", home.root)
        assert command.code == 0, command.err
        return json.loads(command.out)

    add_summaries(home)
    home.edit_settings(lambda document: document.update(user="Dana"))
    assert report("run", "--only", "messages")["published"] is False
    assert not home.database.exists()

    counts = report("import", "epistemic", write_epistemic(tmp_path / "epistemic.db"))["claims"]
    expected = ["verified", "unsupported", "verified", "summary_missing", "excerpt_not_found", "no_source"]
    assert column(home, "SELECT status FROM imported_claims ORDER BY original_id") == expected
    assert counts == {status: expected.count(status) for status in counts}
    believed = "SELECT statement FROM imported_sources JOIN claims USING (claim_id) WHERE belief_id NOT NULL ORDER BY 1"
    assert column(home, believed) == ["Dana lives in Boston.", "Dana plays the cello."]
    assert column(home, "SELECT text FROM imported_contradictions JOIN imported_claims ON winner = imported_id") == [
        "The user lives in Denver."
    ]
    assert not Memory(home).beliefs(containing="Denver", state=None)

    topics = {row["label"]: row for row in report("topics")}
    assert (topics["Home & health"]["summaries"], topics["Sailing"]["summaries"]) == (1, 0)
    (cello,) = (row for row in topics.values() if not row["named_by_user"])
    (merged,) = report("topics", "merge", "home", cello["topic_id"][:8], "--label", "Life [all]")["topics"]
    assert (merged["label"], merged["summaries"]) == ("Life [all]", 2)
    assert Memory(home).beliefs(topic=cello["topic_id"], containing="Boston")
    page = (home.root / "syntheses" / merged["page"]).read_text()
    assert "# Life \\[all\\]" in page and "plays the cello" in page
    assert not (home.root / "syntheses" / cello["page"]).exists()
    assert [row["verb"] for row in report("topics", "history")] == ["seed"] * 3 + ["merge"]
    assert len(report("topics", "show", "life")["members"]) == 2
