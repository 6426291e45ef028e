"""The headings under which `lumen --help` lists the commands."""

from typing import Any

from typer.core import TyperGroup

HEADINGS = {
    "Building": "demo run sources import schedule ui worker",
    "Reading": "recall ask chat context mcp sql changes report",
    "Correcting": "confirm dispute correct review undo topics shell beliefs forget",
    "Reflecting": "reflect mind questions goals digest investigate tune",
    "Upkeep": "status doctor rebuild backup restore",
}


class Overview(TyperGroup):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        for heading, verbs in HEADINGS.items():
            for verb in verbs.split():
                if command := self.commands.pop(verb, None):
                    vars(command)["rich_help_panel"] = heading
                    self.commands[verb] = command
