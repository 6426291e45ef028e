"""Live a little in a new home, and pack it as the fixture of the format version that the imported Lumen writes.

    PYTHONPATH=CHECKOUT_OF_THE_RELEASE python tests/store/formats/write_home.py

An archive stands for homes that users have, so it is written once, by the release that introduced its format. The
history is model-written. `dagster/` stays out, because it names paths of the machine.
"""

import json
import tarfile
import tempfile
from pathlib import Path

from lumen_pipeline.cli import main
from lumen_pipeline.query import Memory
from lumen_pipeline.store.home import FORMAT_VERSION, Home
from lumen_pipeline.synthesis.history import NOTES_START

SAID = [
    ("home", "2025-01-06", "I live in Boston."),
    ("allergy", "2025-01-13", "I am allergic to peanuts."),
    ("violin", "2025-01-20", "I play the violin."),
    ("bicycle", "2025-01-27", "I own a red bicycle."),
    ("work", "2025-02-03", "I work as a nurse."),
    ("sister", "2025-02-10", "My sister lives in Zürvenhaag."),
    ("move", "2025-02-15", "I no longer live in Boston. I live in Denver now."),
]


def conversation(name, day, text):
    turns = [("user", text), ("assistant", "Go on.")]
    messages = [
        {"id": f"{name}-{role}", "role": role, "timestamp": f"{day}T09:00", "content": said} for role, said in turns
    ]
    return {"id": name, "messages": messages}


def live_in(home):
    def lumen(*arguments):
        try:
            main([*map(str, arguments), "--home", str(home.root)])
        except SystemExit as end:
            assert not end.code, arguments

    def belief(word):
        (found,) = Memory(home).beliefs(state=None, containing=word)
        return found.belief_id

    source = home.root / "history.jsonl"
    source.write_text("".join(json.dumps(conversation(*each)) + "\n" for each in SAID))
    lumen("run", source, "--user", "Dana", "--as-of", "2025-04-30")
    lumen("confirm", belief("peanuts"))
    lumen("dispute", belief("violin"), "--reason", "a joke")
    lumen("correct", belief("bicycle"), "Dana owns a green tandem.")
    lumen("dispute", belief("nurse"))
    lumen("undo")
    (topic,) = Memory(home).sql("SELECT topic_id FROM beliefs WHERE statement ILIKE '%peanuts%'")
    lumen("topics", "rename", topic["topic_id"], "Daily life")
    (page,) = Memory(home).sql(f"SELECT DISTINCT path FROM syntheses WHERE topic_id = '{topic['topic_id']}'")
    page = home.root / "syntheses" / page["path"]
    page.write_text(page.read_text().replace(NOTES_START, f"{NOTES_START}\nBuy stamps."))
    lumen("forget", "--conversation", "sister", "--yes")


def anonymous(member):
    if member.name.split("/")[1:2] == ["dagster"]:
        return None
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return member


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        live_in(home := Home(Path(folder).resolve() / "home").create())
        with tarfile.open(Path(__file__).with_name(f"version-{FORMAT_VERSION}.tar.xz"), "x:xz") as archive:
            archive.add(home.root, "home", filter=anonymous)
