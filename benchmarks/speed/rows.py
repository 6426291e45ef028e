"""The rows that the benchmark prints, each with its target."""

from benchmarks.speed.processes import Usage

Row = dict[str, object]

MAX_PEAK_GB = 4.0
MAX_SILENCE_SECONDS = 10.0


def compared(work: str, seconds: float, baseline: float, at_most: float) -> Row:
    ratio = seconds / baseline
    figures = {"seconds": round(seconds, 4), "baseline": round(baseline, 4), "ratio": round(ratio, 3)}
    return {"work": work, **figures, "at_most": round(at_most, 3), "met": ratio <= at_most}


def peak_and_silence(usage: Usage) -> Row:
    peak, silence = usage.peak_gb, usage.longest_silence
    return {
        "peak_gb": round(peak, 2),
        "peak_at_most": MAX_PEAK_GB,
        "peak_met": peak <= MAX_PEAK_GB,
        "longest_silence": round(silence, 1),
        "silence_at_most": MAX_SILENCE_SECONDS,
        "silence_met": silence <= MAX_SILENCE_SECONDS,
    }
