"""Secrets in code, configuration, headers and command lines."""

import re
from collections.abc import Iterator

from lumen_pipeline.sources.secrets.anchors import Anchored
from lumen_pipeline.sources.secrets.values import PLACEHOLDER, Span, is_keylike, is_literal, is_unwordlike

VALUE = r"""(?:"(?P<double>[^"\n]{1,500})"|'(?P<single>[^'\n]{1,500})'|(?P<bare>[^\s"'`]{1,500}))"""
# The name must end in the word: `token_count` and `password_file` hold no secret.
ASSIGNMENT = re.compile(
    rf"""(?P<name> (?P<password> pass(?:word|wd|phrase|code) | (?<![a-z])(?:pwd|psk) | (?<=_)(?:pass|pw) )
                 | (?P<credential> secret | (?:api|access|secret|private|auth|signing|encryption|master)[_-]?key
                                 | (?:api|access|auth|bot|refresh)[_-]?token )
                 | token | (?<=_)key )
        (?:\\?["'])? \]? (?: :[ ]?str )? (?P<operator> [ \t]{{0,8}} (?: := | => | =(?!=) | :(?!:) ) [ \t]{{0,8}} )
        (?={VALUE})""",
    re.VERBOSE | re.IGNORECASE,
)
COMMAND = re.compile(
    rf"""(?: --(?:password|passphrase)[ ] | \bsshpass[ ]-p[ ]? | \bmysql(?:dump)?\b[^\n]{{0,100}}?[ ]-p
           | \bcurl\b[^\n]{{0,200}}?[ ](?:-u|--user)[ ]["']?[^\s:]{{1,100}}: | \b(?i:identified[ ]by)[ ](?=')
           | (?P<key> --(?:token|api-key|secret)[ ] | \b(?:Bearer|(?i:authorization:[ ]\w+))[ ] ) )
        {VALUE}""",
    re.VERBOSE,
)
BASIC_AUTH = re.compile(r"(?i:authorization\W{1,4}basic) ([A-Za-z0-9+/]{8,}={0,2})")
SETTING_WORDS = {"true", "false", "none", "null", "nil", "yes", "no", "str", "string", "required", "password", "token"}
END_OF_BARE = re.compile(r"[&;]\w+=|[,;.)}\]\\]*$")

ASSIGNMENTS = Anchored(
    ASSIGNMENT, "pass pw psk secret api access private auth signing encryption master bot refresh token key"
)
COMMANDS = Anchored(COMMAND, "-- sshpass mysql curl identified bearer authorization")
BASIC_AUTHS = Anchored(BASIC_AUTH, "authorization")


def find(text: str) -> Iterator[Span]:
    for match in ASSIGNMENTS.finditer(text):
        value, span = _value(match)
        if _is_assigned_secret(match, value):
            yield span
    for match in COMMANDS.finditer(text):
        value, span = _value(match)
        literal = is_literal(value) and (not match["bare"] or is_unwordlike(value) or match.string[span[0] - 1] != " ")
        if is_keylike(value) if match["key"] else literal:
            yield span
    yield from (match.span(1) for match in BASIC_AUTHS.finditer(text))


def _value(match: re.Match[str]) -> tuple[str, Span]:
    group = next(name for name in ("double", "single", "bare") if match[name])
    value = END_OF_BARE.split(match[group], maxsplit=1)[0] if group == "bare" else match[group]
    return value, (match.start(group), match.start(group) + len(value))


def _is_assigned_secret(match: re.Match[str], value: str) -> bool:
    if PLACEHOLDER.fullmatch(value) or value.lower() in SETTING_WORDS:
        return False
    if not (match["password"] or match["credential"]):
        return is_keylike(value) and len(value) >= (16 if match["name"].lower() == "key" else 10)
    if not match["bare"]:
        return is_literal(value) and (bool(match["password"]) or " " not in value)
    # Unquoted, `password = other_name` is code, while `PASSWORD=word` is an environment file.
    if match["operator"] == "=" and match["name"].isupper():
        return is_literal(value)
    return is_unwordlike(value) and not re.fullmatch(r"[a-z]+(?:_[a-z]+)+\d?|(?i:password|secret)\d", value)
