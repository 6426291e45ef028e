"""What a person typed into Claude Code: at the prompt, after a command, or in a dialog."""

import re
from collections.abc import Iterator

from lumen_pipeline.core.rows.evidence import Role
from lumen_pipeline.sources.readers.fields import Record, child, label, words
from lumen_pipeline.sources.records import Turn
from lumen_pipeline.sources.timestamps import read_time

NOT_TYPED = re.compile(
    r"\s*(?:<(?:local-command-[\w-]+|task-notification|bash-(?:input|stdout|stderr)"
    r"|user-prompt-submit-hook|teammate-message)[\s>]|\[Request interrupted by user)"
)
COMMAND = re.compile(r"\s*<command-(?:name|message|args)>")
COMMAND_ARGUMENTS = re.compile(r"<command-args>(.*)</command-args>", re.DOTALL)
# Their arguments are options and paths.
SETTING_COMMAND = re.compile(
    r"<command-name>/?(?:add-dir|agents|color|config|effort|export|fast|hooks|login|mcp|model|output-style|permissions"
    r"|plugins?|resume|theme)</command-name>"
)
MEMORY_INPUT = re.compile(r"</?user-memory-input>")
APPROVED_PLAN = re.compile(r"\s*Implement the following plan:\n\n(?:# |.*read the full transcript at: )", re.DOTALL)
PLAN_FEEDBACK = "\n\nUser feedback on this plan: "
REFUSAL = re.compile(
    r"(?:The user doesn't want to proceed with this tool use|Permission for this tool use was denied)\..{0,300}?"
    r"[Tt]he user said:\s*(?!\s|The user wants to clarify these questions)"
    r"(.*?)(?:\n\nNote: The user's next message.*)?\Z",
    re.DOTALL,
)
ANSWER = re.compile(r'"([^\n]{1,1000}?)"="(.*?)"(?=, "|\.(?: |\Z))', re.DOTALL)
NO_CHOICE = "(notes only)"


def typed_in(text: str, is_plan: bool) -> str | None:
    """The person's words in a part of a user line. None for a notice, which is no turn at all."""
    if COMMAND.match(text):
        arguments = None if SETTING_COMMAND.search(text) else COMMAND_ARGUMENTS.search(text)
        return (arguments[1].strip() or None) if arguments else None
    if is_plan or APPROVED_PLAN.match(text):
        return text.partition(PLAN_FEEDBACK)[2]
    return None if NOT_TYPED.match(text) else MEMORY_INPUT.sub("", text)


class Dialogs:
    """Reads the words that arrive as a tool's result: a reason for refusing the tool, or an answer to a question."""

    def __init__(self) -> None:
        self._questions: dict[str | None, list[Record]] = {}

    def turns_in(self, record: Record) -> Iterator[Turn]:
        """Call it for each line of a session, in order."""
        said: list[tuple[Role, str]] = []
        for block in _objects(child(record, "message").get("content")):
            if block.get("type") == "tool_use" and block.get("name") == "AskUserQuestion":
                self._questions[label(block.get("id"))] = _objects(child(block, "input").get("questions"))
            elif block.get("type") == "tool_result" and record.get("type") == "user":
                said += self._said_in(block, child(record, "toolUseResult"))
        uuid = label(record.get("uuid"))
        for number, (role, text) in enumerate(said, 1):
            yield Turn(role, text, uuid and f"{uuid}:{number}", said_at=read_time(record.get("timestamp")))

    def _said_in(self, block: Record, result: Record) -> Iterator[tuple[Role, str]]:
        """An answer comes after its question, which gives it its meaning, and may show that it is a secret."""
        call, content = label(block.get("tool_use_id")), block.get("content")
        text = words(content) if isinstance(content, str | list) else ""
        if block.get("is_error"):
            if refusal := REFUSAL.match(text):
                yield "user", refusal[1]
        elif call in self._questions or text.startswith("User has answered your questions:"):
            questions = self._questions.get(call) or _objects(result.get("questions"))
            for question, answer in (child(result, "answers") or dict(ANSWER.findall(text))).items():
                options = (_objects(each.get("options")) for each in questions if each.get("question") == question)
                labels = [name for listed in options for option in listed if (name := label(option.get("label")))]
                notes = label(child(child(result, "annotations"), question).get("notes"))
                if typed := "\n\n".join(filter(None, (_beyond_options(label(answer) or "", labels), notes))):
                    yield from (("assistant", question), ("user", typed))
            if response := label(result.get("response")):
                yield "user", response


def _beyond_options(answer: str, labels: list[str]) -> str:
    """The assistant wrote the options. Those that were chosen come first, joined by commas."""
    chosen = "|".join(map(re.escape, sorted((*labels, NO_CHOICE), key=len, reverse=True)))
    return re.sub(rf'\A(?:"?(?:{chosen})"?(?:, |\Z))+', "", answer)


def _objects(value: object) -> list[Record]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []
