"""Parse .lm text into a tree, and say where it is wrong."""

from collections.abc import Iterator
from functools import cache
from importlib.resources import files

from lark import Lark, ParseTree, Token
from lark.exceptions import UnexpectedCharacters, UnexpectedToken
from lark.indenter import DedentError, Indenter
from lark.lexer import PatternRE, TerminalDef

from lumen_pipeline.errors import LumenError

TERMINAL_NAMES = {
    "ID": "a name",
    "STRING": "text in double quotes, on one line",
    "TIME": "a date or time",
    "VALUE": "a value",
    "CONDITION": "a comparison",
    "NUMBER": "a number",
    "DURATION": "a duration such as 90d or 5y",
    "_NL": "the end of the line",
    "_INDENT": "an indented line",
    "_DEDENT": "the end of the block",
    "_ALIGNED": "the same indentation as the lines above",
    "$END": "the end of the file",
    "<END-OF-FILE>": "the end of the file",
}


class LmError(LumenError):
    """A mistake at a line and column. Whoever knows the file puts its name in front."""

    def __init__(self, place: Token | UnexpectedCharacters | UnexpectedToken, problem: str) -> None:
        super().__init__(f"{place.line}:{place.column}: {problem}")


class Blocks(Indenter):
    NL_type = "_NL"
    INDENT_type = "_INDENT"
    DEDENT_type = "_DEDENT"
    OPEN_PAREN_types = ()  # type: ignore[assignment]
    CLOSE_PAREN_types = ()  # type: ignore[assignment]
    tab_len = 4

    def handle_NL(self, token: Token) -> Iterator[Token]:
        """Place each indent at the line that it begins. Lark's own places are the line before, or none."""
        start = Token("_DEDENT", "", line=token.end_line, column=token.end_column)
        try:
            made = list(super().handle_NL(token))
        except DedentError:
            raise UnexpectedToken(start, {"_ALIGNED"}) from None  # type: ignore[no-untyped-call]
        return (each if each is token else Token.new_borrow_pos(each.type, each, start) for each in made)


@cache
def _parser() -> Lark:
    grammar = files(__package__).joinpath("lm.lark").read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr", postlex=Blocks(), edit_terminals=_whole_word)


def _whole_word(terminal: TerminalDef) -> None:
    """Otherwise `frames` would read as the keyword `frame` and the name `s`."""
    word = terminal.pattern.value
    if terminal.pattern.type == "str" and word[0].isalpha():
        terminal.pattern = PatternRE(word.replace("-", "[-_]") + r"(?![\w-])", raw=f'"{word}"')


def parse(text: str) -> ParseTree:
    try:
        return _parser().parse(text + "\n")
    except UnexpectedCharacters as error:
        raise LmError(error, _expected(error.allowed)) from None
    except UnexpectedToken as error:
        raise LmError(error, _expected(error.expected)) from None


def _expected(terminals: set[str]) -> str:
    # The lexer lets a line end anywhere, for the indenter's sake, so that is news only when nothing else fits.
    terminals = terminals - {"_NL"} or terminals
    names = {
        TERMINAL_NAMES.get(name) or f"'{str(_parser().get_terminal(name).pattern.raw)[1:-1]}'" for name in terminals
    }
    return "expected " + " or ".join(sorted(names))
