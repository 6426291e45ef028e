"""Edits, moves and exports lose no distinct message and double none."""

import random
import zipfile
from dataclasses import dataclass
from datetime import datetime
from itertools import count, permutations
from uuid import UUID

import pytest

from lumen_pipeline.sources.readers import fields, notes, rows
from lumen_pipeline.sources.registry import add_source
from lumen_pipeline.sources.scan import scan
from lumen_pipeline.store.evidence import Evidence
from lumen_pipeline.store.evidence.copies import ReplacedKeys
from lumen_pipeline.store.parquet import read_table, write_table
from tests.maintenance.forget.histories import forget

SEEDS = (0, 4, 5, 17)


@dataclass
class Folder:
    """A registered folder, which is scanned whenever it is looked at."""

    path: object
    home: object
    now: datetime

    def save(self, files):
        for name, text in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).unlink() if text is None else (self.path / name).write_text(text, encoding="utf-8")
        return self

    def read(self):
        add_source(self.home, self.path)
        scan(self.home, self.now)
        return Evidence(self.home).read_all()

    def texts(self):
        return sorted(message.text for message in self.read())

    def keys(self):
        return {message.text: message.message_key for message in self.read()}

    def age(self):
        """Make the home one from before messages knew their files, whose sources are to be read again."""
        for file in self.home.evidence.glob("messages/*.parquet"):
            write_table(file, read_table(file).drop_columns(["files", "has_edit_time"]))
        for name in ("links.parquet", "replaced_keys.parquet"):
            (self.home.evidence / name).unlink(missing_ok=True)
        for file in self.path.rglob("*.*"):
            file.write_bytes(file.read_bytes())


@pytest.fixture
def folder(tmp_path, home, now):
    return Folder(tmp_path / "folder", home, now)


def table(*texts, time="2026-03-04", chat=None):
    header = "date,role,content" + (",conversation_id" if chat else "")
    return header + "".join(f"\n{time},user,{text}" + (f",{chat}" if chat else "") for text in texts) + "\n"


def witnesses(messages):
    return len({message.conversation_key for message in messages})


@pytest.mark.parametrize("seed", SEEDS)
def test_notes_survive_any_edits_moves_and_copies(seed, folder):
    chance, numbers = random.Random(seed), count()

    def sentence():
        return f"I keep {' '.join(f'thing{next(numbers)}' for _ in range(4))}."

    def free_name():
        names = (f"{place}/{name}.md" for place in "abcdefgh" for name in ("notes", "plan", "index"))
        return chance.choice([name for name in names if name not in files])

    opening = chance.choice(["", "---\ndate: 2026-03-14\n---\n"])
    texts, files, keys = {0: [sentence()]}, {"a/notes.md": 0}, {}
    for _ in range(12):
        for file in folder.path.rglob("*.md"):
            if file.relative_to(folder.path).as_posix() not in files:
                file.unlink()
        wanted = {name: opening + "\n".join(texts[note]) for name, note in files.items()}
        folder.save({n: t for n, t in wanted.items() if not (p := folder.path / n).exists() or p.read_text() != t})
        messages = folder.read()
        assert sorted(m.text for m in messages) == sorted("\n".join(lines) for lines in texts.values())
        assert witnesses(messages) == len(texts) and not any(m.orphaned for m in messages)
        for note, lines in texts.items():
            (key,) = (m.message_key for m in messages if m.text == "\n".join(lines))
            assert keys.setdefault(note, key) == key

        name, other = chance.choice(list(files)), chance.choice(list(files))
        lines = texts[files[name]]
        match chance.choice(["new", "new", "insert", "reword", "cut", "move", "move+insert", "swap", "copy", "delete"]):
            case "new":
                files[free_name()] = len(texts)
                texts[len(texts)] = ["Status: in progress", sentence()]
            case "insert":
                lines.insert(chance.randint(0, len(lines)), sentence())
            case "reword":
                lines[0] = f"Well, {lines[0].lower()}"
            case "cut" if len(lines) > 2:
                del lines[chance.randrange(len(lines))]
            case "move":
                files[free_name()] = files[name]
                del files[name]
            case "move+insert":
                files[free_name()] = files[name]
                del files[name]
                lines.insert(0, sentence())
            case "swap":
                files[name], files[other] = files[other], files[name]
            case "copy":
                files[free_name()] = files[name]
            case "delete" if len(files) > 1:
                del files[name]


@pytest.mark.parametrize("seed", SEEDS)
def test_rows_survive_any_edits_moves_and_exports(seed, folder):
    chance, numbers = random.Random(seed), count()
    times = [["2026-03-04"], ["2026-03-04 09:15"], ["2026-03-04 09:15", "2026-03-04 09:16:30"]][seed % 3]
    columns = ["date", "role", "content", *(["conversation_id"] * (seed % 2)), *(["id"] * (seed % 5 == 4))]

    def new_row():
        words = " ".join(f"thing{next(numbers)}" for _ in range(4))
        return {"date": chance.choice(times), "role": "user", "content": f"I keep {words}.", "conversation_id": 1}

    def written(rows):
        lines = ([str({**row, "id": place}[column]) for column in columns] for place, row in enumerate(rows, 1))
        return "".join(",".join(cells) + "\n" for cells in (columns, *lines))

    said = [new_row(), new_row()]
    files, keys = {"0.csv": list(said)}, {}
    for _ in range(14):
        for file in folder.path.glob("*.csv"):
            if file.name not in files:
                file.unlink()
        wanted = {name: written(rows) for name, rows in files.items()}
        folder.save({n: t for n, t in wanted.items() if not (p := folder.path / n).exists() or p.read_text() != t})
        messages = folder.read()
        assert sorted(m.text for m in messages) == sorted(row["content"] for row in said)
        for number, row in enumerate(said):
            (key,) = (m.message_key for m in messages if m.text == row["content"])
            assert keys.setdefault(number, key) == key

        name, fresh = chance.choice(list(files)), f"{next(numbers)}.csv"
        held = files[name]
        row = chance.choice(held)
        match chance.choice(["insert", "insert", "edit", "edit", "drop", "sort", "move", "export", "other"]):
            case "insert":
                said.append(new_row())
                held.insert(chance.randint(0, len(held)), said[-1])
            case "edit" if sum(row in each for each in files.values()) == 1:
                row["content"] = f"Now {row['content']}"
            case "drop" if len(held) > 1:
                held.remove(row)
            case "sort":
                chance.shuffle(held)
            case "move":
                files[fresh] = files.pop(name)
            case "export":
                said.append(new_row())
                files[fresh] = [*held[chance.randrange(len(held)) :], said[-1]]
            case "other":
                said.append(new_row())
                files[fresh] = [said[-1]]


@pytest.mark.parametrize("time", ["2026-03-04", "2026-03-04 09:15"])
def test_rows_of_two_files_in_one_place_both_stay_in_either_order(time, write, ingest):
    paths = [
        write(table("Good morning to you", f"I have a {pet}.", time=time, chat=1).encode()) for pet in ("cat", "dog")
    ]
    for order in permutations(paths):
        assert [m.text for m in ingest(*order)] == ["Good morning to you", "I have a cat.", "I have a dog."]


def test_a_row_takes_its_place_and_a_repeat_stays(folder):
    folder.save({"a.csv": table("I live in Oslo today.", "yes", "I have a cat.", "yes")}).read()
    after = ["I like tea.", "I live in Oslo today.", "yes", "I play the cello.", "I have a cat.", "yes", "yes"]
    messages = folder.save({"a.csv": table(*after)}).read()
    assert [m.text for m in messages] == after and witnesses(messages) == 1


def test_a_corrected_future_date_leaves_one_row(folder):
    folder.save({"a.csv": table("I live in Bergen.", time="2062-03-04")}).read()
    (message,) = folder.save({"a.csv": table("I live in Bergen.")}).read()
    assert message.said_at == datetime(2026, 3, 4)


def test_a_forgotten_row_stays_out_and_keeps_no_other_out(folder, home):
    keys = folder.save({"a.csv": table("I live in Oslo today.", "I owe Leopold money.")}).keys()
    forget(home, messages=[keys["I owe Leopold money."]])
    folder.save({"a.csv": table("I live in Oslo today.", "I play the cello.", "I owe Leopold money.")})
    folder.save({"b.csv": table("I live in Oslo today.", "I owe Leopold some money.")})
    assert folder.texts() == ["I live in Oslo today.", "I play the cello."]


def test_a_note_that_was_moved_and_forgotten_stays_out(folder, home):
    folder.save({"a.md": "I gamble.", "other.md": "I row."}).read()
    forget(home, messages=[folder.save({"a.md": None, "b.md": "I gamble."}).keys()["I gamble."]])
    assert folder.save({"b.md": "I gamble.\n"}).texts() == ["I row."]


def test_the_same_words_on_two_days_are_two_notes(folder):
    assert witnesses(folder.save({"2026-03-14.md": "I ran 5 km.", "2026-03-15.md": "I ran 5 km."}).read()) == 2


def test_a_note_that_is_written_anew_keeps_its_old_words_as_an_orphan(folder):
    folder.save({"scratch.md": "I row on the lake."}).read()
    messages = folder.save({"scratch.md": "My sister bakes bread."}).read()
    assert {m.text: m.orphaned for m in messages} == {"I row on the lake.": True, "My sister bakes bread.": False}


def test_a_new_note_under_a_deleted_ones_name_leaves_that_alone(folder):
    folder.save({"notes.md": "Status: in progress\nI bought a Volvo.", "other.md": "I row."}).read()
    folder.save({"notes.md": None}).read()
    messages = folder.save({"notes.md": "Status: in progress\nI chose oak."}).read()
    assert witnesses(messages) == 3 and not any(m.orphaned for m in messages)


def test_a_copy_that_is_edited_is_no_second_confirmation(folder):
    folder.save({"a.md": "I row on the lake.", "b.md": "I row on the lake."}).read()
    messages = folder.save({"b.md": "I row on the river."}).read()
    assert (len(messages), witnesses(messages)) == (2, 1)


def test_exports_of_a_vault_give_its_longest_notes_in_either_order(tmp_path, ingest):
    versions = ["I row on the lake.", "Todo: oars\nI row on the lake."]
    for number, text in enumerate(versions):
        with zipfile.ZipFile(tmp_path / f"{number}.zip", "w") as archive:
            archive.writestr("boats/notes.md", text)
            archive.writestr("bread/notes.md", "I bake.")
    for order in permutations(tmp_path.glob("*.zip")):
        assert sorted(m.text for m in ingest(*order)) == ["I bake.", versions[1]]


def test_branches_of_a_chat_are_one_conversation(write, ingest):
    def branch(number, last):
        mapping, parent = {}, None
        for moment, text in ((1, "I play the oboe."), last):
            message = {"author": {"role": "user"}, "create_time": 1772615700 + moment}
            message["content"] = {"content_type": "text", "parts": [text]}
            mapping[node := str(UUID(int=moment))] = {"message": message, "parent": parent}
            parent = node
        return write({"conversation_id": str(UUID(int=100 + number)), "mapping": mapping})

    paths = [branch(number, last) for number, last in enumerate([(2, "yes"), (3, "yes"), (4, "Which reeds?")])]
    messages = ingest(*paths)
    assert [m.text for m in messages] == ["I play the oboe.", "yes", "yes", "Which reeds?"]
    assert witnesses(messages) == 1 and messages == ingest(*reversed(paths))


@pytest.fixture
def misdated(folder, monkeypatch):
    """A home from when these dates were not read."""
    folder.save(
        {
            "sent.csv": "Sent At,Role,Content\n2024-03-04 09:15,user,I live in Oslo\n2024-03-05 09:15,user,I gamble\n",
            "compact.csv": "timestamp,role,content\n20260304091500,user,I have a cat\n202603050915,user,I smoke\n",
            "notes/March 14, 2026.md": "---\nauthor: me\n---\nI sing tenor.",
        }
    )
    with monkeypatch.context() as older:
        older.setattr(rows, "with_time_fields", dict)
        older.setattr(fields, "COMPACT", fields.NAMED_OFFSET)
        older.setattr(notes, "MONTH_NAMED", [])
        add_source(folder.home, folder.path / "notes")
        keys = folder.keys()
    folder.age()
    return keys


def test_a_home_with_wrong_dates_is_repaired(misdated, folder, home):
    forget(home, messages=[misdated["I gamble"], misdated["I smoke"]])
    messages = folder.read()
    assert sorted((m.text, str(m.said_at), m.time_estimated) for m in messages) == [
        ("I have a cat", "2026-03-04 09:15:00", False),
        ("I live in Oslo", "2024-03-04 09:15:00", False),
        ("I sing tenor.", "2026-03-14 00:00:00", False),
    ]
    successors = ReplacedKeys(home).successors(misdated.values())
    assert all(successors.get(key := misdated[m.text], key) == m.message_key for m in messages)


def test_a_home_whose_namesakes_had_one_key_is_repaired(folder, monkeypatch):
    texts = {f"{thing}/notes.md": f"Status: in progress\nI bought {thing}." for thing in ("a Volvo", "oak worktops")}
    with monkeypatch.context() as older:
        older.setattr(
            "lumen_pipeline.sources.note_identity._NoteMatcher._add", lambda s, f, note, _: s._accept(f, note, note)
        )
        (key,) = folder.save(texts).keys().values()
    folder.age()
    messages = folder.read()
    assert sorted(m.text for m in messages) == sorted(texts.values())
    assert witnesses(messages) == 2 and key in {m.message_key for m in messages}


def test_a_home_with_doubles_is_repaired(folder, home, monkeypatch):
    with monkeypatch.context() as older:
        older.setattr("lumen_pipeline.sources.messages._overlap_marks", lambda *_: ())
        older.setattr("lumen_pipeline.store.evidence.messages.Segments.select", lambda *_: [])
        folder.save({"a.csv": table("I have a black cat."), "2026-03-14.md": "I row on the lake."}).read()
        folder.save({"a.csv": table("I play the cello.", "I have a black cat."), "2026-03-14.md": None})
        assert len(folder.save({"rowing 2026-03-14.md": "I row on the lake."}).texts()) == 5
    folder.age()
    assert folder.texts() == ["I have a black cat.", "I play the cello.", "I row on the lake."]
