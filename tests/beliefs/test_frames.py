from datetime import timedelta
from typing import get_args

import pytest

from lumen_pipeline.beliefs.confidence import Decay, band_of
from lumen_pipeline.beliefs.frames import load_frames
from lumen_pipeline.core.rows.claims import Frame
from lumen_pipeline.errors import LumenError


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "frames.lm").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_frames(tmp_path / "frames.lm")

    return load


def test_every_frame_of_a_claim_has_a_default(tmp_path):
    frames = load_frames(tmp_path / "absent.lm")
    assert set(frames) == set(get_args(Frame))
    assert {name for name, frame in frames.items() if frame.decay.policy == "none"} == {"permanent", "event"}


@pytest.mark.parametrize(
    ("policy", "days", "left"),
    [
        ("none", 9999, 0.9),
        ("exponential halflife: 30d", 60, 0.225),
        ("exponential halflife: 30d", -5, 0.9),
        ("exponential halflife: 5y", 1825, 0.45),
        ("exponential halflife: 12h", 1, 0.225),
        ("exponential halflife: 1.5w", 10.5, 0.45),
        ("exponential halflife: 1s", 9999, 0),
        ("linear rate: 0.1", 1, 0.8),
        ("linear rate: 1", 15, 0),
        ("step at: 7d to: 0.3", 6, 0.9),
        ("step to: .3 at: 7d", 7, 0.3),
        ("step at: 1440m to: 1", 8, 0.9),
    ],
)
def test_decay_policies(load, policy, days, left):
    decay = load(f"frame plan\n  decay: {policy}")["plan"].decay
    assert decay.apply(0.9, timedelta(days=days)) == pytest.approx(left)


@pytest.mark.parametrize(
    "text",
    [
        "frame plan",
        "\ufeffframe plan\r\n\tdecay: none\r\n",
        "// mine\n\nframe plan # why\n      # aside\n\n  decay: none // never\n# end",
        "  # indented\nframe plan\n  decay: none\n  ",
    ],
)
def test_an_override_changes_only_what_it_names(load, text):
    frames = load(text)
    assert frames.pop("plan").decay == Decay()
    assert frames.items() <= load_frames().items()


@pytest.mark.parametrize("text", ["", "# nothing yet"])
def test_an_empty_override_changes_nothing(load, text):
    assert load(text) == load_frames()


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("frame plans", ":1:7: no frame is called plans"),
        ("frame plan\nframe plan\n  decay: linear rate: 1", ":2:7: frame plan is declared twice"),
        ("frame plan\n  decay: none\n  decay: none", ":1:7: frame plan has more than one decay"),
        ("fram plan", ":1:1: expected 'belief' or 'believe' or"),
        ("record r in plan", ": only frames belong here"),
        ("frame", ":1:6: expected a name"),
        ("frame plan\n  dekay: none", ":2:3: expected 'calibration' or 'composition' or 'decay'"),
        ("frame plan\n  decay: fast", ":2:10: expected 'exponential' or 'linear' or 'none' or 'step'"),
        ("frame plan\n  decay: exponential halflife: 30", ":2:32: expected a duration"),
        ("frame plan\n  decay: exponential halflife: 6months", ":2:32: expected a duration"),
        ("frame plan\n  decay: exponential halflife: 0d", ":2:32: expected a duration above zero"),
        ("frame plan\n  decay: linear rate: -1", ":2:23: expected a number from 0 to 1"),
        ("frame plan\n  decay: step at: 7d", ":2:21: expected 'to'"),
        ("frame plan\n    decay: none\n  decay: none", ":3:3: expected the same indentation"),
        ("frame plan\n  decay: none\n    decay: none", ":3:5: expected"),
        (b"\xff\xff", ": not UTF-8 text"),
    ],
)
def test_errors_say_where(load, tmp_path, text, error):
    with pytest.raises(LumenError) as raised:
        load(text)
    assert str(raised.value).startswith(f"{tmp_path / 'frames.lm'}{error}")


@pytest.mark.parametrize(
    ("confidence", "band"), [(0.8, "HIGH"), (0.79, "MED"), (0.5, "MED"), (0.2, "LOW"), (0.19, "decayed")]
)
def test_bands(confidence, band):
    assert band_of(confidence) == band
