import pytest
import typer

from lumen_pipeline.cli import HEADINGS, app, main

COMMANDS = " ".join(HEADINGS.values()).split()


def test_every_command_is_listed_under_a_heading():
    assert list(typer.main.get_group(app).commands) == COMMANDS


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_is_found_in_its_module(command, capsys):
    with pytest.raises(SystemExit) as end:
        main([command, "--help"])
    assert end.value.code == 0 and f"lumen {command}" in capsys.readouterr().out
