"""Which files in a coding agent's home are its history and memory notes. The rest are checkouts, plans and settings."""

from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase

NOTES = "*.md"
# Paths from the home. A last part of `**` is anything below.
HISTORY = {
    ".claude": (
        "projects/*/*.jsonl*",
        f"projects/*/memory/{NOTES}",
        f"projects/*/memory/*/{NOTES}",
        f"agent-memory/*/{NOTES}",
        f"memory/{NOTES}",
    ),
    ".codex": ("sessions/**", "archived_sessions/**", f"memories/{NOTES}", f"memories/rollout_summaries/{NOTES}"),
    ".openclaw": (
        "agents/*/sessions/**",
        "agents/*/agent/openclaw-agent.sqlite",
        "sessions/**",
        "lcm.db",
        "workspace*/MEMORY.md",
        "workspace*/USER.md",
        f"workspace*/memory/{NOTES}",
    ),
}
# A home that was moved or copied has another name. It holds a folder of the first kind and a name of the second.
CONTENTS = {
    ".claude": ({"projects"}, {"shell-snapshots", "file-history", "statsig", "session-env", "history.jsonl"}),
    ".codex": ({"sessions", "archived_sessions"}, {"worktrees", "history.jsonl", "auth.json", "session_index.jsonl"}),
    ".openclaw": ({"agents"}, {"openclaw.json"}),
}


def agent_of(name: str, contents: Collection[str] = ()) -> str | None:
    """The agent whose home a folder is, as a key of `HISTORY`."""
    if name in HISTORY:
        return name
    signs = CONTENTS.items()
    return next((agent for agent, kinds in signs if not any(kind.isdisjoint(contents) for kind in kinds)), None)


def is_history(agent: str, parts: Sequence[str], is_folder: bool = False) -> bool:
    """Whether this path from the agent's home is history or a memory note, or a folder on the way to one."""
    return any(_matches(parts, pattern.split("/"), is_folder) for pattern in HISTORY[agent])


def _matches(parts: Sequence[str], pattern: Sequence[str], is_folder: bool) -> bool:
    if pattern[-1] == "**":
        fits = is_folder or len(parts) >= len(pattern)
    else:
        fits = len(parts) < len(pattern) if is_folder else len(parts) == len(pattern)
    return fits and all(map(fnmatchcase, parts, pattern))
