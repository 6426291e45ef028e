"""What each kind of decision teaches, and what it protects."""

from datetime import datetime, timedelta

import pytest

from lumen_pipeline.beliefs.changes import Change
from lumen_pipeline.beliefs.decisions import Anchor, Decision
from lumen_pipeline.core.rows.claims import Claim, Conflict, Grouping
from lumen_pipeline.steps.tuning.corrections import Corrections

START = datetime(2026, 1, 1)
SAID = {"tea": "Dana likes tea.", "hiking": "Dana likes hiking.", "tea again": "Dana is fond of tea."}
CLAIMS = {
    name: Claim(
        *(name, "Dana", text, "factual", "stated", "preference", "Dana", name, "", name, 0, text, 0, len(text)),
        said_at=START + timedelta(days=number),
        time_estimated=False,
    )
    for number, (name, text) in enumerate(SAID.items())
}
GROUPS = [Grouping(name, name.split()[0]) for name in SAID]
CLASH, AGAIN = Conflict("tea", "hiking", "direct", 0.95), Conflict("hiking", "tea again", "direct", 0.9)

DISPUTE, CONFIRM = ("dispute", Change("dispute", "tea")), ("confirm", Change("confirm", "tea"))
PREFER = ("review", Change("dispute", "hiking"), Change("confirm", "tea"))


def corrections(*decided):
    anchors = {name: [Anchor.of(claim)] for name, claim in CLAIMS.items()}
    decisions = [
        Decision("", verb, START, changes, {n: anchors[n] for c in changes for n in (c.target, c.other) if n})
        for verb, *changes in decided
    ]
    return Corrections(decisions, list(CLAIMS.values()), GROUPS, [])


@pytest.mark.parametrize(
    ("decided", "wrong"),
    [
        ([DISPUTE], {"tea": True}),
        ([CONFIRM], {"tea": False}),
        ([CONFIRM, DISPUTE], {"tea": True}),
        ([DISPUTE, CONFIRM], {"tea": False}),
        ([DISPUTE, ("reinstate", Change("reinstate", "tea"))], {}),
        ([("dispute", Change("dispute", "tea", "Not any more"))], {}),
        ([("end", Change("dispute", "tea"))], {}),
        ([PREFER], {"tea": False}),
    ],
)
def test_only_a_belief_that_was_never_true_counts_as_a_wrong_extraction(decided, wrong):
    assert {label.about.claim_id: label.wrong for label in corrections(*decided).about_claims()} == wrong


@pytest.mark.parametrize(
    ("decided", "false"),
    [
        (("review", Change("reconcile", "tea", other="hiking")), [True]),
        (("review", Change("supersede", "tea", other="hiking")), [False]),
        (PREFER, [False]),
        (DISPUTE, []),
    ],
)
def test_a_ruling_is_one_label_and_is_never_overruled(decided, false):
    found = corrections(decided)
    assert [label.wrong for label in found.about_clashes([AGAIN, CLASH])] == false
    assert found.ruled_clashes([AGAIN, CLASH]) == ({AGAIN, CLASH} if false else set())


def test_a_confirmation_protects_repeats_and_a_dispute_does_not():
    assert corrections(CONFIRM).ruled_claims() == {"tea", "tea again"}
    assert corrections(DISPUTE).ruled_claims() == {"tea"}
