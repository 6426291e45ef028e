import pytest

from lumen_pipeline.sources.cleaning import clean

METADATA = '```json\n{"sender": "x"}\n```\n\n'


@pytest.mark.parametrize(
    "text",
    [
        "<lumen-context>\nLikes tea.\n</lumen-context>\nI ski.",
        '<lumen-context as_of="2026-01-01">Likes tea.</lumen-context>I ski.',
        "I ski.\n<lumen-context>\nLikes tea, and was cut o",
        "<relevant-memories>Likes tea.</relevant-memories>\n\n[Thu 2026-06-18 08:00 GMT+2] I ski.",
        "<hindsight_memories>a<hindsight_memories>b</hindsight_memories>c</hindsight_memories>I ski.",
        "I ski.<system-reminder>Be brief.</system-reminder>",
        f"Conversation info (untrusted metadata):\n{METADATA}Sender (untrusted metadata):\n{METADATA}I ski.",
        f"[Thu 2026-06-18 08:42 CEST] Conversation info: ⟦openclaw:ctx⟧\n{METADATA}I ski.",
        "[Chat messages since your last reply - for context]\nAl: I row.\n[Current message - respond to this]\nI ski.",
        "[[reply_to_current]] I ski.",
        "\x1b[32mI ski.\x1b[0m\x00",
        "I ski.\n[LCM File: file_1 | notes.txt | 9 bytes]\n\nExploration Summary:\nA list.",
    ],
)
def test_wrappers_go(text):
    assert clean(text, "user") == "I ski."


@pytest.mark.parametrize("text", ["HEARTBEAT_OK", " NO_REPLY\n", "[OpenClaw heartbeat poll]"])
def test_signals_leave_nothing(text):
    assert clean(text, "assistant") == ""


@pytest.mark.parametrize(
    "text",
    [
        "What does the <lumen-context> tag do? I use it daily.",
        "I get HEARTBEAT_OK every hour.",
        f"My config:\n{METADATA}Is it right?",
        "I wrote <b>this</b> on [[my page]] 🎻",
        "Files: none",
        "- Signed the lease (2026-03-01).\n- Met with Ida (2026-03-02).\n- My cat came home (2026-03-03).",
    ],
)
def test_a_persons_words_stay(text):
    assert clean(text, "user") == text


@pytest.mark.parametrize(
    "footer", ["Files: none\nExpand for details about: figures", "Expand for details about:\n- a\n- b", "[Capped at 9]"]
)
def test_summary_footers_go(footer):
    assert clean(f"The user skis.\n{footer}", "summary") == "The user skis."
