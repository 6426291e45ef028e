from lumen_pipeline.belief_store import HomeStore
from lumen_pipeline.reflection.audit import skeptic
from lumen_pipeline.reflection.audit.skeptic import AUDIT_TASK, audit_beliefs
from lumen_pipeline.reflection.questions.queue import read_questions
from lumen_pipeline.reflection.resonator import find_resonances
from lumen_pipeline.reflection.tick import open_tick
from tests.beliefs.histories import History
from tests.reflection.histories import run_tick, statements
from tests.synthesis.report.lives import AS_OF, published


def found(tick, outcome):
    return [statements(tick, thought.belief_ids) for thought in tick.thoughts if thought.outcome == outcome]


def test_it_finds_the_missed_conflict_and_neither_a_known_one_nor_one_across_subjects(pondered):
    assert found(pondered, "conflict") == [["Dana has never owned a dog.", "Dana has owned two dogs for ten years."]]


def test_an_audit_doubts_only_what_its_source_does_not_say(pondered):
    assert found(pondered, "doubted") == [["Dana holds a pilot's licence."]]
    assert "Dana works as a nurse." in found(pondered, "upheld")[0]


def test_what_it_finds_becomes_a_question(pondered):
    finds = {thought.thought_id for thought in pondered.thoughts if thought.outcome in ("conflict", "doubted")}
    assert finds <= {question.thought_id for question in read_questions(pondered.home, AS_OF)}


def test_it_reads_what_the_user_declared(home):
    HomeStore(home).believe("no-nurse", "Dana has never worked as a nurse.", 0.9)
    pairs = found(run_tick(home, tasks=[audit_beliefs]), "conflict")
    assert ["Dana works as a nurse.", "Dana has never worked as a nurse."] in pairs


def test_its_work_in_a_tick_is_bounded_and_the_rest_waits(home, monkeypatch):
    monkeypatch.setattr(skeptic, "PER_TICK", 7)
    run_tick(home, tasks=[audit_beliefs])
    assert sum(row.kind == "conflicts" for row in skeptic.SCRUTINIES.read(home)) == 7
    assert AUDIT_TASK.is_due(open_tick(home, AS_OF))
    run_tick(home, tasks=[audit_beliefs])
    assert not AUDIT_TASK.is_due(open_tick(home, AS_OF))


def test_a_move_resonates_with_what_shares_its_name_and_not_with_all_that_is_new(pondered):
    (link,) = pondered.memory.sql("FROM resonances")
    linked = statements(pondered, [link["earlier_belief_id"], link["later_belief_id"]])
    assert linked == ["Dana moved to Denver.", "Dana joined a climbing gym in Denver."]
    assert (link["basis"], link["shared"], link["days_apart"]) == ("meaning", "denver", 15)
    assert linked in found(pondered, "linked")


def test_neither_a_shared_verb_nor_the_timing_links_two_projects(tmp_path):
    history = History()
    for name, old, new, on in [
        ("Kiln", "timeout is 5 s", "timeout set to 9 s", 100),
        ("Loom", "retry delay is 2 s", "retry delay set to 4 s", 101),
    ]:
        before = history.say(f"{name}: {old}.", 0, topic=name, subject=name)
        history.say(f"{name}: {new}.", on, topic=name, subject=name, against={"update": before})
    assert find_resonances(open_tick(published(tmp_path, history), AS_OF)) == []


def test_replacements_resonate_by_time_only_when_unusually_close(tmp_path):
    history = History()
    for topic, old, new, on in [
        ("work", "Dana teaches.", "Dana edits novels.", 100),
        ("travel", "Dana drives.", "Dana cycles.", 104),
        ("food", "Dana drinks coffee.", "Dana prefers water.", 125),
    ]:
        history.say(new, on, topic=topic, against={"update": history.say(old, 0, topic=topic)})
    tick = open_tick(published(tmp_path, history), AS_OF)
    (link,) = find_resonances(tick)
    assert link.basis == "time"
    assert statements(tick, [link.earlier_belief_id, link.later_belief_id]) == ["Dana edits novels.", "Dana cycles."]
