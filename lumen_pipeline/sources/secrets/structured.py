"""Find secrets that syntax points to: in code, configuration, command lines, tables and `<private>` tags."""

import re
from collections.abc import Iterator

from lumen_pipeline.sources.secrets.anchors import AnchoredPattern
from lumen_pipeline.sources.secrets.values import (
    COMPOUND,
    PLACEHOLDER,
    Span,
    could_be_password,
    is_coined,
    is_keylike,
    is_literal,
    is_unwordlike,
)

VALUE = r"""(?:"(?P<double>[^"\n]{1,500})"|'(?P<single>[^'\n]{1,500})'|(?P<bare>[^\s"'`]{1,500}))"""
ASSIGNMENT = re.compile(
    rf"""(?P<name> (?P<password> pass(?:word|wd|phrase|code) | (?<![a-z])(?:pwd?|psk|pass) )
                 | (?P<credential> secret | (?:api|access|secret|private|auth|signing|encryption|master)[_-]?key
                                 | (?:api|access|auth|bot|refresh)[_-]?token )
                 | token | (?<=_)key )
        (?P<suffix> (?:_[a-z0-9]{{1,20}}){{1,2}} | \d{{1,2}} )?
        (?:\\?["'])? \]? (?: :[ ]?str )? (?P<operator> [ \t]{{0,8}} (?: := | => | =(?!=) | :(?!:) ) [ \t]{{0,8}} )
        (?={VALUE})""",
    re.VERBOSE | re.IGNORECASE,
)
# `password_file` and `token_count` are about a secret, while `DB_PASSWORD_PROD` is one.
METADATA_SUFFIX = re.compile(
    r"_(?:file|path|dir|ur[il]|name|ids?|type|count|len|length|min|max|size|limit|field|label|hint|hash\w*|regex|pattern"
    r"|prefix|header|env|var|ref|arn|version|expir\w*|timeout|ttl|policy|prompt|error|message|text|at|algo\w*|reset)(?![a-z])",
    re.IGNORECASE,
)
CREDENTIAL_NAME = r"[\w.-]{0,40}?(?i:password|passwd|passphrase|secret|api[_-]?key|token)"
# A name and its value as XML, as a call's two arguments, or as two fields of a list's entry.
NAMED_PAIR = re.compile(
    rf"""(?: <{CREDENTIAL_NAME}>(?=[^<\n]{{1,200}}</)
           | (?:define|setenv|putenv|setProperty)\([ ]?["']{CREDENTIAL_NAME}["'],[ ]?["']
           | (?:name|key)["']?[:=][ ]?["']?{CREDENTIAL_NAME}["']?,?\s{{1,40}}["']?value["']?[:=][ ]?["']? )
        ([^\s"'<]{{1,200}})(?=["'<]|[ \t]*$)""",
    re.VERBOSE | re.MULTILINE,
)
USER_AND_PASSWORD = re.compile(
    r"""(?: (?:login|auth=|auth|authenticate)\(["'][^"'\n]{1,100}["'],[ ]?["']([^"'\n]{4,200})["']\)
          | echo[ ]["']?[\w.-]{1,40}:([^\s"']{4,200})["']?[ ]?\|[ ]?(?:sudo[ ])?chpasswd )""",
    re.VERBOSE | re.IGNORECASE,
)
COOKIE_HEADER = re.compile(r"(?i:cookie)[\"']?: [^\n]{1,4000}")
COOKIE = re.compile(r"(?i:sess|sid|auth|token|jwt|csrf|remember|login)[\w.-]{0,40}=([^\s;\"']{12,})")
ARGUMENTS = r"(?:\\\n|[^\n]){0,300}?\s"  # a backslash continues the line
COMMAND = re.compile(
    rf"""(?: --(?:password|passphrase)[ ] | \bsshpass[ ]-p[ ]? | \b(?:mysql|mariadb)(?:dump|admin)?\b{ARGUMENTS}-p
           | \bcurl\b{ARGUMENTS}(?:-u|--user)[ ]["']?[^\s:]{{1,100}}: | \b(?i:identified[ ]by)[ ](?=')
           | (?P<program> \bredis-cli\b{ARGUMENTS}-a[ ] | \b(?:sqlcmd|mosquitto_[ps]ub|zip|unzip)\b{ARGUMENTS}-P[ ]
                        | \b(?:(?:docker|podman)[ ]login|mongo(?:sh|dump|restore)?)\b{ARGUMENTS}-p[ ]
                        | \b(?:ldapsearch|ldapmodify)\b{ARGUMENTS}-w[ ]
                        | -(?:storepass|keypass)[ ] | -pass(?:in|out)?[ ]pass: )
           | (?P<key> --(?:token|api-key|secret)[ ] | \b(?:Bearer|(?i:authorization:[ ]\w+))[ ] ) )
        {VALUE}""",
    re.VERBOSE,
)
BASIC_AUTH = re.compile(r"(?i:authorization\W{1,4}basic) ([A-Za-z0-9+/]{8,}={0,2})")
SETTING_WORDS = {"true", "false", "none", "null", "nil", "yes", "no", "str", "string", "required", "password", "token"}
# In an environment file, any other word after `$` is taken for the password itself.
VARIABLE = re.compile(r"\$(?:[a-z]{1,5}|[a-z_]*(?:pass|pw|secret|token|key|cred|value|input|_)[a-z_]*)")
ERROR_MESSAGE = re.compile(r"password|\b(?:must|should|required|invalid)\b", re.IGNORECASE)
BEFORE_PROPERTY = re.compile(r"(?!self\.|this\.)(?:[a-z-]+\.)+|.*\w=[\w.-]+[ ;]|.*--(?:[\w-]+=)?")
END_OF_BARE = re.compile(r"[&;]\w+=|[,;.)}\]\\]*$")

ASSIGNMENTS = AnchoredPattern(
    ASSIGNMENT, "pass pw psk secret api access private auth signing encryption master bot refresh token key"
)
COMMANDS = AnchoredPattern(
    COMMAND,
    "-- sshpass mysql mariadb curl identified redis-cli sqlcmd mosquitto zip unzip docker podman mongo ldap"
    " -storepass -keypass -pass bearer authorization",
)
NAMED_PAIRS = AnchoredPattern(NAMED_PAIR, "< define setenv putenv setproperty name key")
USERS_AND_PASSWORDS = AnchoredPattern(USER_AND_PASSWORD, "login auth echo")
COOKIE_HEADERS = AnchoredPattern(COOKIE_HEADER, "cookie")
BASIC_AUTHS = AnchoredPattern(BASIC_AUTH, "authorization")

SECRET_COLUMN = re.compile(
    r"""[ *"`]*(?:\w+[ _])?(?:pass(?:word|phrase|code)|passwd|pwd|pw|cvv|cvc|api[ _]?key|ssn|(?-i:PIN))[ *"`]*""",
    re.IGNORECASE,
)
COLUMN_HINT = re.compile(r"pass|pw|cv[vc]|key|ssn|pin")
CELLS = {separator: re.compile(rf'(?:^|(?<=[{separator}]))(?:"[^"]*"|[^{separator}]*)') for separator in "|\t,;"}
MAX_HEADER_LENGTH = 300

PRIVATE_TAG = re.compile(r"<(/?)private(?:\s[^<>\n]{0,100})?(?<!/)>", re.IGNORECASE)
# "the <private> tag", "`<private>`" and a log's "user=<private>," name the tag and open nothing.
TAG_MENTION = re.compile(
    r"""[`"'”’,.;:)\]]| (?:tags?|blocks?|elements?|markers?|and </private>)(?!\w)""", re.IGNORECASE
)


def find_assignments(text: str) -> Iterator[Span]:
    """Yield the secrets in assignments, command lines, calls and HTTP headers."""
    for match in ASSIGNMENTS.finditer(text):
        value, span = _value(match)
        if _is_assigned_secret(match, value):
            yield span
    for match in COMMANDS.finditer(text):
        value, span = _value(match)
        literal = is_literal(value) and (not match["bare"] or is_unwordlike(value) or match.string[span[0] - 1] != " ")
        if match["program"]:
            literal = is_literal(value) and not value.startswith("-") and value.lower() not in SETTING_WORDS
        if is_keylike(value) if match["key"] else literal or is_coined(value):
            yield span
    for match in NAMED_PAIRS.finditer(text):
        if is_literal(match[1]) and match[1].lower() not in SETTING_WORDS and _fits_name(match):
            yield match.span(1)
    for match in USERS_AND_PASSWORDS.finditer(text):
        if is_literal(value := match[1] or match[2]) and value.lower() not in {"pass", *SETTING_WORDS}:
            yield match.span(match.lastindex or 1)
    for header in COOKIE_HEADERS.finditer(text):
        yield from (match.span(1) for match in COOKIE.finditer(text, *header.span()) if is_literal(match[1]))
    yield from (match.span(1) for match in BASIC_AUTHS.finditer(text))


def find_in_tables(text: str) -> Iterator[Span]:
    """Yield the cells of a pasted table whose column heading names a secret."""
    if "\n" not in text or not COLUMN_HINT.search(text.lower()):
        return
    lines = list(re.finditer(r".+|(?<=\n)\n", text))
    number = 0
    while number < len(lines):
        table = _parse_header(lines[number][0])
        number += 1
        while table and number < len(lines):
            separator, width, columns = table
            cells = list(CELLS[separator].finditer(lines[number][0]))
            if len(cells) != width:
                break
            for cell in (cells[column] for column in columns):
                if _is_secret_cell(value := cell[0].strip(' "`')):
                    start = lines[number].start() + cell.start() + cell[0].index(value)
                    yield start, start + len(value)
            number += 1


def find_private_blocks(text: str) -> Iterator[Span]:
    """Yield the text in `<private>` tags. A block that is never closed runs to the end of the text."""
    opened: list[re.Match[str]] = []
    for tag in PRIVATE_TAG.finditer(text):
        if not tag[1]:
            opened.append(tag)
        elif opened:
            first = opened.pop()
            if not (TAG_MENTION.match(text, first.end()) and _only_joins(text[first.end() : tag.start()])):
                yield first.start(), tag.end()
    for tag in opened:
        if not TAG_MENTION.match(text, tag.end()):
            yield tag.start(), len(text)
            return


def _is_property(match: re.Match[str]) -> bool:
    """Return True in a line such as `spring.mail.password=word` or a list such as `user=al password=word`."""
    start = match.string[max(0, match.start() - 80) : match.start()].rpartition("\n")[2]
    return match["operator"] == "=" and bool(BEFORE_PROPERTY.fullmatch(start))


def _fits_name(pair: re.Match[str]) -> bool:
    return "token" not in pair.string[pair.start() : pair.start(1)].lower() or is_keylike(pair[1])


def _value(match: re.Match[str]) -> tuple[str, Span]:
    group = next(name for name in ("double", "single", "bare") if match[name])
    value = END_OF_BARE.split(match[group], maxsplit=1)[0] if group == "bare" else match[group]
    return value, (match.start(group), match.start(group) + len(value))


def _is_assigned_secret(match: re.Match[str], value: str) -> bool:
    if value.lower() in SETTING_WORDS or METADATA_SUFFIX.search(match["suffix"] or ""):
        return False
    in_environment = match["operator"] == "=" and match["name"].isupper()
    if in_environment and match["password"] and re.fullmatch(r"\$[a-z]+|\w+\(\w+\)\w+", value):
        return not VARIABLE.fullmatch(value)
    if PLACEHOLDER.fullmatch(value):
        return False
    if not (match["password"] or match["credential"]):
        shortest = 16 if match["name"].lower() == "key" or match["suffix"] else 10
        return is_keylike(value) and len(value) >= shortest and not COMPOUND.fullmatch(value)
    if match["suffix"]:
        return " " not in value and is_unwordlike(value) and not (value.isdigit() or COMPOUND.fullmatch(value))
    if not match["bare"]:
        return is_literal(value) and (" " not in value or bool(match["password"] and not ERROR_MESSAGE.search(value)))
    # Unquoted, `password = other_name` is code, while `PASSWORD=word` is an environment file.
    if in_environment or _is_property(match):
        return is_literal(value)
    ends_line = match.string[match.end("bare") : match.end("bare") + 1] in "\n" and value == match["bare"]
    if ends_line and match["password"] and match["operator"] in ("=", ": ") and re.fullmatch("[a-z]+", value):
        return not VARIABLE.fullmatch(f"${value}") and is_coined(value)
    return is_unwordlike(value) and not re.fullmatch(r"[a-z]+(?:_[a-z]+)+\d?|(?i:password|secret)\d", value)


def _parse_header(line: str) -> tuple[str, int, list[int]] | None:
    """Return the separator, the number of columns, and the indexes of those that hold secrets."""
    if len(line) <= MAX_HEADER_LENGTH and COLUMN_HINT.search(line.lower()):
        # A list of arguments has spaces after its commas, and a file of values has none.
        for separator in (
            separator
            for separator in CELLS
            if separator in line and (separator in "|\t" or f"{separator} " not in line)
        ):
            cells = CELLS[separator].findall(line)
            columns = [index for index, cell in enumerate(cells) if SECRET_COLUMN.fullmatch(cell)]
            if columns and sum(bool(cell.strip()) for cell in cells) > 1:
                return separator, len(cells), columns
    return None


def _is_secret_cell(value: str) -> bool:
    if value.isdecimal():
        return len(value) >= 3
    return is_literal(value) and " " not in value and (is_unwordlike(value) or could_be_password(value))


def _only_joins(between: str) -> bool:
    return re.fullmatch(r"\W*(?:and\W*)?", between) is not None
