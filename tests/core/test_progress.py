"""Progress: signs of life in a log and on a terminal, on a clock that the test moves."""

import io
import queue
import sys
from types import SimpleNamespace

import pytest

from lumen_pipeline.core import progress
from lumen_pipeline.core.progress import Reporter, counting, expecting, note, report_share, working


@pytest.fixture
def clock(monkeypatch):
    """Return a clock whose `wait` lets seconds pass, with a tick after each."""

    def wait(seconds):
        for _ in range(seconds):
            clock.now += 1
            reporter.tick()

    clock = SimpleNamespace(now=0, wait=wait)
    monkeypatch.setattr(progress, "_reporter", reporter := Reporter(lambda: clock.now))
    return clock


def terminal(monkeypatch, kind):
    screen = io.StringIO()
    screen.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", screen)
    for name in ("FORCE_COLOR", "TTY_COMPATIBLE", "TTY_INTERACTIVE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("TERM", kind)
    monkeypatch.setenv("COLUMNS", "120")
    return screen


def test_work_with_nothing_to_count_shows_the_time_taken(clock, capsys):
    with working("Publishing"):
        clock.wait(20)
    clock.wait(20)
    assert capsys.readouterr().err == "  0:00:07 Publishing\n  0:00:14 Publishing\n"


def test_a_thread_reports_while_the_work_is_held_up(clock, monkeypatch):
    written = queue.Queue()
    monkeypatch.setattr(sys, "stderr", SimpleNamespace(write=written.put, flush=lambda: None, isatty=lambda: False))
    with working("Publishing"):
        clock.now = 9
        assert written.get(timeout=60) == "  0:00:09 Publishing"


def test_a_log_gets_no_extra_line_while_other_things_are_said(clock, capsys):
    with working("Running"):
        for step in ("One", "Two", "Three"):
            note(step)
            with working(step), counting("Items", 1000) as advance:
                for _ in range(5):
                    advance(200)
                    clock.wait(1)
    assert capsys.readouterr().err == "One\nTwo\nThree\n"


def test_many_quick_steps_are_not_silent_together(clock, capsys):
    with working("Running"):
        for _ in range(4):
            with working("A step"):
                clock.wait(2)
    assert capsys.readouterr().err == "  0:00:01 A step\n"


def test_a_line_gives_the_step_its_counts_and_the_whole_import(clock, capsys):
    with expecting(3607), working("Running"), working("Extracting claims"), counting("Months", 3) as finished_months:
        finished_months(1)
        with counting("Reading messages", 4000) as advance:
            advance(1000)
            clock.wait(7)
    assert capsys.readouterr().err == (
        "  0:00:07 Extracting claims; months: 1 of 3, about 14 s left; "
        "reading messages: 1,000 of 4,000, about 21 s left; the whole import: about 1 h 0 min left\n"
    )


def test_the_counter_moves_within_a_chunk_and_never_back(clock, capsys):
    report_share(0.5)  # nothing is being counted
    with counting("Embedding", 600, chunk=512) as advance:
        for move, by in ((report_share, 0.25), (report_share, 0.1), (advance, 512), (report_share, 0.5)):
            move(by)
            clock.wait(7)
    assert [line.split()[2] for line in capsys.readouterr().err.splitlines()] == ["128", "128", "512", "556"]


def test_a_count_needs_no_total(clock, capsys):
    with counting("Messages read") as advance:
        advance(1200)
        clock.wait(7)
    assert capsys.readouterr().err == "  0:00:07 Messages read: 1,200\n"


def test_work_that_fails_is_no_longer_shown(clock, capsys):
    with pytest.raises(KeyError), working("Publishing"), counting("Pages", 2):
        raise KeyError
    clock.wait(20)
    assert capsys.readouterr().err == ""


def test_a_terminal_gets_a_bar_each_second_and_notes_as_they_are(clock, monkeypatch):
    screen, stdout = terminal(monkeypatch, "xterm"), sys.stdout
    with working("Verifying claims"), counting("Pairs", 10) as advance:
        assert (sys.stdout, sys.stderr) == (stdout, screen)
        clock.wait(1)
        advance(5)
        note("[bold]a file's name[/bold]")
        clock.wait(1)
    shown = screen.getvalue()
    assert "0:00:01 Verifying claims; pairs: 0 of 10" in shown and "0:00:02 Verifying claims; pairs: 5 of 10" in shown
    assert "[bold]a file's name[/bold]\n" in shown
    assert shown.endswith("\x1b[2K")  # the line is erased


def test_a_terminal_that_cannot_redraw_gets_lines(clock, monkeypatch):
    screen = terminal(monkeypatch, "dumb")
    with working("Publishing"):
        clock.wait(7)
    assert screen.getvalue() == "  0:00:07 Publishing\n"
