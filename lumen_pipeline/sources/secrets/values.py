"""Tell a value that could be a secret from a word, a placeholder or a piece of code."""

import re

Span = tuple[int, int]

PLACEHOLDER = re.compile(
    r"""\$\{.* | \$\(.* | \$[A-Z_][A-Z0-9_]* | \$[a-z_]+ | \{.*\} | <.*> | <[A-Za-z]+ | \[\w+\]+
      | %\w+% | %s.* | %\(\w+\)s | \[secret.*
      | [\W_]* | [xX]+ | .*(?:\.\.\.|…|\*\*\*|[xX]{5}).* | (?i:(?:your|insert|replace)[-_ ].*|.*[-_]here|\[?redacted\]?)
    """,
    re.VERBOSE,
)
REFERENCE = re.compile(
    r"""\(?[A-Za-z_][\w.]*[(\[](?:\W.*|[\w.]*[()\[\]].*|[a-z_.]*)                  # a call or a subscript
      | [A-Za-z_]+(?:\.[A-Za-z_]+)+ | [A-Z]+(?:_[A-Z]+)+                          # an attribute or a constant
      | (?:~|\.{0,2})/[\w./-]* | \w+://.* | [\w.+-]+@[a-z-]+(?:\.[a-z]+)+         # a path, a URL or an address
    """,
    re.VERBOSE,
)
TECHNICAL_TERM = re.compile(
    r"""(?:sha|md|argon|pbkdf|aes|rsa|hs|rs|es|ed|base|utf|oauth|auth|x|scram-sha|ipv|wpa|u?int|fido|gpio|chacha|curve)
        -?\d+(?:id|i|d)?
        (?:[-_][a-z]+\d*)*
      | 1password | \d+\+?-?(?:bits?|bytes?|char\w*|digits?|days?|hours?|min\w*|months?|ms|[ap]m|st|nd|rd|th)
      | v?\d+(?:\.\d+)+ | \d{4}-\d\d-\d\d | \d\d?:\d\d(?:[ap]m)? | \d+% | \d+(?:[kmc]?[mgv]|[kmg]b|[km]?hz)(?:-[a-z]+)*
    """,
    re.VERBOSE | re.IGNORECASE,
)
# Words and numbers with hyphens or underscores between them: a name in code, or a compound such as "350-degree".
COMPOUND = re.compile(
    r"(?=.*[g-z])(?:[a-z]+\d{0,4}|\d{1,4})(?:[-_:.](?:[a-z]+\d{0,4}|\d{1,4}))+"
    r"|(?:\w+\.)*[A-Za-z]*\d{1,5}(?:[A-Z][a-z]{2,}){2,}"
)
YEAR = re.compile(r"(?:19|20)\d\d")


def is_literal(value: str) -> bool:
    """It is written out, rather than standing for something kept elsewhere."""
    return not (PLACEHOLDER.fullmatch(value) or REFERENCE.fullmatch(value) or TECHNICAL_TERM.fullmatch(value))


def is_unwordlike(value: str) -> bool:
    """No sentence would hold it by accident: it has digits, inner symbols, or several words run together."""
    return (
        len(value) >= 4
        and is_literal(value)
        and bool(re.search(r"\d|[!@#$%^&*+=?~]\w|\w[@#$%^&*+=]|[a-z][A-Z][a-z]+[A-Z]|^(?:[^\W_]{3,}[-_]){2,}\w", value))
    )


def is_keylike(value: str) -> bool:
    """Words such as "token" and "key" have everyday meanings, so their values must look generated."""
    return len(value) >= 10 and is_literal(value) and bool(re.search(r"\d[\W_]?[A-Za-z]|[A-Za-z][\W_]?\d{3}", value))


def is_distinctive(value: str) -> bool:
    """Another occurrence of it is surely the same secret."""
    return not (YEAR.fullmatch(value) or re.fullmatch(r"\d{1,4}00", value)) and (
        is_unwordlike(value) or len(value) >= 16
    )
