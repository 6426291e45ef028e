"""Values that look like a password or a lock's code, in a sentence that speaks of one in any wording."""

import re
from collections.abc import Iterator

from lumen_pipeline.sources.secrets.anchors import Anchored
from lumen_pipeline.sources.secrets.values import YEAR, Span, is_literal
from lumen_pipeline.sources.secrets.words import is_quantity

PASSWORD_CUE = re.compile(
    r"""\b(?: pass[ -]?(?:words?|phrase|code) | pw | pass(?=[ ]is\b) | log[ -]?in | creds | credentials | wi-?fi
            | (?:encrypted|protected|locked|unlocks?|unlock[ ]it|decrypts?)[ ]with
            | passwort | kennwort | contraseña | mot[ ]de[ ]passe | senha | wachtwoord | passord\w* | lösenord\w*
            | adgangskode\w* | salasana\w* | hasło | heslo | jelsz\w+ | şifre\w* | пароль )\b
      | 密码 | 密碼 | パスワード | 비밀번호""",
    re.VERBOSE | re.IGNORECASE,
)
PASSWORD_CUES = Anchored(
    PASSWORD_CUE,
    "pass pw log cred wifi wi-fi encrypted protected locked unlock decrypt kennwort contraseña mot senha wachtwoord"
    " lösenord adgangskode salasana hasło heslo jelsz şifre пароль 密 パ 비",
)
CODE_CUE = re.compile(
    r"""\b(?: key[ ]?(?:safe|box|pad) | lock[ ]?box | padlock | screen[ ]lock | (?:unlocks?|disarms?)(?:[ ]it)?[ ]with
            | (?:locker|safe|lock)\b[^.!?\n]{0,30}\bcomb(?:o|ination)
            | türcode | code[ ]de[ ]la[ ]porte | digicode | código[ ]de[ ]la[ ]puerta | portkod\w* | dørkode\w* )\b""",
    re.VERBOSE | re.IGNORECASE,
)
CODE_CUES = Anchored(
    CODE_CUE, "key lock padlock screen unlock disarm safe türcode code digicode código portkod dørkode"
)
REACH = 80
# After one of these comes a thing, a place or an amount.
OTHER_ROLE = re.compile(
    r"\b(?:the|an?|my|our|your|in|on|at|of|from|for|by|via|about|than|since|until|during|model|version|error|costs?"
    r"|uses|runs|needs|supports|install|room|flat|number|unit) $",
    re.IGNORECASE,
)
SENTENCE_END = re.compile(r"[.!?]\s|\n")
ALONE, ENDED = r"""(?<![^\s"“'‘`(:：是は])""", r"""(?=[.,;?)"”'’`]*(?:\s|$)|[^\x00-\u2fff])"""
# A word of four letters or more, with digits: "Rufus2016" or "n0rthw1nd", but no hash and no model number.
PASSWORD = re.compile(rf"{ALONE}(?=\S*\d)(?=\S*?[g-z])(?=\S*?[a-z]{{3}})[A-Za-z0-9][A-Za-z0-9!@#$%&*-]{{7,39}}{ENDED}")
NAME_WITH_NUMBER = re.compile(
    r"""(?:windows|win|office|microsoft|iphone|ipad|android|pixel|galaxy|macos|ubuntu|debian|fedora|centos|python|java
          |node|angular|postgres\w*?|mysql|oracle|keepass|server|user|host|client|version|step|error|line|issue|room)\d+\w{0,4}
      | \w*(?:2fa|oauth2|base64|sha\d+|utf8|i18n)\w* | \d+-?[a-z-]+ | (?-i:[a-z]+2[a-z]+) | [a-z]+(?:-[a-z]*\d*)+""",
    re.VERBOSE | re.IGNORECASE,
)
CODE = re.compile(rf"{ALONE}(?:[#*]?\d{{4,8}}[#*]?|\d\d-\d\d-\d\d|\d{{1,4}}[AB]\d{{1,4}}){ENDED}")
# Both cases, a digit and a symbol within one word need no cue.
UNMISTAKABLE = re.compile(
    r"(?:\A|\b(?:use|used|using|try|tried) )"
    r"((?=\S*\d)(?=\S*[A-Z])(?=\S*[a-z]{3})(?!\S+![A-Z]+\d)[A-Za-z0-9]{3,20}[!#$%&*][A-Za-z0-9!#$%&*]{1,20})"
    r"(?=[.,;?]?(?:\s|$))"
)


def find(text: str) -> Iterator[Span]:
    for match in _near(PASSWORD_CUES, PASSWORD, text):
        if is_literal(match[0]) and not NAME_WITH_NUMBER.fullmatch(match[0]):
            yield match.span()
    for match in _near(CODE_CUES, CODE, text):
        if not (YEAR.fullmatch(match[0]) or match[0].endswith("00") or is_quantity(text, *match.span())):
            yield match.span()
    if any(symbol in text for symbol in "!#$%&*"):
        yield from (match.span(1) for match in UNMISTAKABLE.finditer(text) if len(match[1]) >= 8)


def _near(cues: Anchored, value: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    """The values that follow a cue in its sentence."""
    for cue in cues.finditer(text):
        end = SENTENCE_END.search(text, cue.end(), cue.end() + REACH)
        last = end.start() if end else cue.end() + REACH
        for match in value.finditer(text, cue.end(), last + REACH):
            if match.start() < last and not OTHER_ROLE.search(text, max(0, match.start() - 12), match.start()):
                yield match
