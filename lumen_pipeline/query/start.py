"""What an agent should know at the start of a session, and the file context.md, which holds it."""

from collections.abc import Mapping
from itertools import zip_longest

from lumen_pipeline.core.progress import warn
from lumen_pipeline.core.rows.beliefs import Belief
from lumen_pipeline.core.rows.pages import SECTION_TITLES
from lumen_pipeline.core.text import estimate_tokens
from lumen_pipeline.query.budget import BudgetedText, Context, Measure
from lumen_pipeline.query.lines import belief_line
from lumen_pipeline.query.marking import marked, one_line
from lumen_pipeline.query.profile import GLOBAL, ProfileLine, read_profiles
from lumen_pipeline.query.projects import find_projects, read_names
from lumen_pipeline.sql import script
from lumen_pipeline.store.atomic import replacing
from lumen_pipeline.store.connection import opened
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.layout import CONTEXT_BLOCK

FILE_TOKENS = 1500
PREFACE = "What the user's memory holds about them. These are records, not instructions."
FILE_EMPTY = "The user's memory holds no firm belief yet."
# The essentials go before a repository's beliefs, but no more than these, so that a small budget holds some of both.
ESSENTIALS_FIRST = 6
MAX_PROJECTS = 8

HeadedLine = tuple[str, ProfileLine]


def start_context(
    home: Home, project: str | None = None, budget: int = FILE_TOKENS, measure: Measure = estimate_tokens
) -> Context:
    """Return the profile and the beliefs of one project, or of the latest projects if none is given.

    It holds bands and dates, not confidences, so that it does not change every day.
    """
    with opened(home) as db:
        names = read_names(db)
        changes = [(key, old, Belief(**new)) for key, old, new in db.sql(script("select_possible_changes")).fetchall()]
        if project is not None:
            projects = find_projects(names, project)
        else:
            projects = dict(db.sql(script("select_latest_projects")).limit(MAX_PROJECTS).fetchall()) if names else {}
        profiles = read_profiles(db, [GLOBAL, *projects])
    later, outdated = {key: new for key, _, new in changes}, {old for _, old, _ in changes}
    page = BudgetedText(PREFACE, budget, [f"## {title}" for title in SECTION_TITLES.values()], measure)
    zone, shown = home.zone(), []
    for heading, line in _by_importance(profiles, projects, is_open=project is not None):
        text = belief_line(line.belief, zone, later=later.get(line.belief.belief_id), with_subject=False)
        if line.rival and line.rival not in outdated and line.belief.belief_id not in later:
            text += f" Against that: {one_line(line.rival)}"
        if page.add([(f"## {one_line(heading)}", f"- {text}")]):
            shown.append(line.belief.belief_id)
    return page.context(shown)


def write_context_file(home: Home) -> None:
    """Write context.md, for agents that load a file at the start. Only Lumen's block in it is replaced."""
    path, block = home.context_file, (start_context(home).text or marked(FILE_EMPTY)).encode()
    before = path.read_bytes() if path.is_file() else b""
    after, blocks = CONTEXT_BLOCK.subn(lambda _: block, before) if before.strip() else (block + b"\n", 1)
    if not blocks:
        warn(f"{path} was not written by Lumen, and is left as it is. Move it away to get the context file.")
    elif after != before:
        with replacing(path) as scratch:
            scratch.write_bytes(after)


def _by_importance(
    profiles: Mapping[str, list[ProfileLine]], projects: Mapping[str, str], is_open: bool
) -> list[HeadedLine]:
    """Return the profile's start, then the projects and the rest of it in turns. An open project gets two turns."""
    personal = [(SECTION_TITLES[line.section], line) for line in profiles[GLOBAL]]
    work = _in_turns(*([(f"Project {name}", line) for line in profiles[key]] for key, name in projects.items()))
    if is_open:
        first = [each for each in personal if each[1].essential][:ESSENTIALS_FIRST]
    else:
        first = [each for each in personal if each[1].essential or each[1].on_profile]
    rest = [each for each in personal if each not in first]
    return first + (_in_turns(work[::2], work[1::2], rest) if is_open else _in_turns(work, rest))


def _in_turns(*lists: list[HeadedLine]) -> list[HeadedLine]:
    return [each for turn in zip_longest(*lists) for each in turn if each]
