"""Passwords, PINs and codes that someone tells in a sentence, or gives when asked."""

import re
from collections.abc import Iterator

from lumen_pipeline.sources.secrets.anchors import Anchored
from lumen_pipeline.sources.secrets.values import YEAR, Span, is_keylike, is_literal, is_unwordlike

LOCKS = r"(?:door|gate|alarm|lock|padlock|safe|garage|keypad|lock[ ]?box|key[ ]?(?:box|safe)|locker|building|voicemail)"
NOUN = re.compile(
    rf"""\b(?:
        (?P<phrase> pass[ -]?phrase | (?:seed|recovery|mnemonic)[ ](?:phrase|words) )
      | (?P<password> pass[ -]?word | passwd | pw | pwd | pass(?=:[ ]\S*\d) | wi-?fi[ ](?:key|code|pass) )
      | (?P<code> pin(?:[ ]?(?:code|number))? | pass[ ]?code | cv[vc]2? | otp | ssn | social[ ]security[ ]number
          | (?:{LOCKS}|entry|entrance|access|security|unlock|verification|2fa|mfa|one-time)
            [ ](?:codes?|combination|combo)
          | (?:recovery|backup)[ ](?:codes?|keys?)
          | (?:code|combination|combo)(?=[ ](?:for|to|on|at|of)[ ](?:[\w'’-]+[ ]){{0,4}}?{LOCKS}\b)
          | {LOCKS}(?:[ ][\w'’-]+){{0,5}}?[ ](?:opens|unlocks|disarms)
            [ ](?:with|(?:if|when|once|by)(?:[ ]\w+)?[ ](?:key|typ|enter|punch|dial|press|put)\w*(?:[ ]in)?) )
      | (?P<key> (?:api|access|secret|licen[cs]e|private|product)[ ]key | token | (?<!\[)secret )
      | (?P<login> login | credentials | creds )
    )\b""",
    re.VERBOSE | re.IGNORECASE,
)
# Another noun may not follow: "password manager is…" and "token limit is…" tell no secret.
LINK = re.compile(
    r"""[*_]{0,2}
        (?: (?:,?[ ](?:for|to|on|of|at|in|from|here|there|I|we|that|which|they|he|she|you|if|by|just|now|this|has|had)\b
              | [ ]\() (?:[^.!?\n]|\.(?=\w)){0,80}? )??
        (?: ,?[ ](?:is|was|are|(?:(?:will|should|must|would)[ ])?be|becomes|became|reads|remains
                    |(?:changed|set|reset|updated)[ ]to)\b[:,]?
          | ['’]s\b | [ ]?[:=] | [ ][-–—]>? | (?P<to>[ ](?:to|as)\b) )
        (?:[*_]{1,2}(?=\s))?
        (?:[ ](?:now|still|just|currently|actually|always|simply|literally|something[ ]like|set[ ]to|changed[ ]to
                |(?:gonna|going[ ]to)[ ]be)\b)*
        \s{1,4}""",
    re.VERBOSE | re.IGNORECASE,
)
CHANGING = re.compile(r"\b(?:chang|set|reset|updat|rotat|switch)\w*\b[^.!?\n]*$", re.IGNORECASE)
NEXT_TO = re.compile(r"[,?]? \(?")
PRONOUN = re.compile(
    r"[^\n]{0,100}?\b(?:it['’]?s|it is|(?:new|old) one is|(?:changed|set) it to)(?: now| still)?:? ", re.IGNORECASE
)
BEFORE = re.compile(r"(\S{4,})(?:,? (?:is|was|as|that['’]s)) (?:my|the|our|his|her|your|their) (?:[\w-]+ ){0,2}$")
ENDS_NOUN = re.compile(r"[.,;!?]|$| (?:for|to|on|at|now|and|if|so|but)\b", re.MULTILINE)
LOGIN_PAIR = re.compile(r"[\w.@+-]{1,80}(?: / |/|:)")

QUOTED = re.compile(r"""["“'‘`]{1,3}([^"“”`\n]{2,200}?)["”'’`](?!\w)|\*\*([^*\n]{2,200})\*\*""")
WORD = re.compile(r"""[^\s"“”`]{0,200}[^\s"“”'’`.,;:?)\]]""")
DIGITS = re.compile(r"[#*]?\d(?:[ -]?\d){2,47}(?:[#*]|(?![\w%]|[.,:/-]\w))")
UNIT = re.compile(r" ?(?:char|digit|bit|byte|day|hour|minute|second|time|word|token|line|attempt|ms\b)")
LIST_GAP = re.compile(r",? and |[,;]?\s+(?:[-*] |\d{1,2}[.)] )?")
PLAIN_WORDS = re.compile(
    r"[^\W\d_][\w-]*(?:[ ][^\W\d_][\w-]*){0,23}?(?=[.,;!]|$| (?:and|but|so|if|btw)\b)",
    re.MULTILINE,
)

FUNCTION_WORDS = re.compile(
    r"\b(?:a|an|the|my|your|our|his|her|their|its|it|i|you|we|not|no|never|too|very|so|in|on|at|to|of|for|with|from|by"
    r"|and|or|is|as|that|this|what|how|being|also|only|really|pretty|quite|than|via|per|when|because"
    r"|now|again)\b",
    re.IGNORECASE,
)
# What people say about a password, as opposed to what it is.
DESCRIPTION = re.compile(
    r"""\w*(?:ed|ing|ly|able|ible|ive|ous|ful|less|ary|ory|ten|al|ic|ent)
      | (?:\w+-)+(?:\w+ed|sensitive|text|only|time|use)
      | wrong|right|(?:in)?correct|(?:in)?valid|weak|strong|long|short|blank|empty
      | (?:weak|strong|long|short|saf|bett)er|gone|lost|here
      | fine|ok|okay|good|bad|old|new|same|safe|unsafe|(?:in)?secure|secret|private|public|set|unset|reset
      | there|simple|easy|hard|complex|random|unique|known|unknown|hidden|stolen|broken|shown|kept|read|mine|yours|ours
      | enough|default|plaintext|none|null|true|false|str|string|text|yes|yeah|yep|nope|sure|thanks|done|below|above
      | somewhere|elsewhere|nowhere|whatever|nothing|fake|stale|due|out|up|off|down|ready|important|key|common|later
      | sorry|why|please|help|hi|hello|wait|skip|cancel|stop|continue|maybe|unsure|dunno|forgot|idk|rubbish|garbage""",
    re.VERBOSE | re.IGNORECASE,
)
CODE = re.compile(r"[A-Za-z_][\w.]*=|[a-z]+(?:_[a-z]+)+$")
ASKING = re.compile(
    r"\b(?:what(?:['’]s| is| was| are)|tell|give|send|share|provide|enter|paste|type|confirm|need|have|remind|and)\b"
    r"[^.!?\n]{0,30}\b(?:the|your|its|their|that) (?:[\w'’-]+ ){0,3}$|\b(?:what|which) (?:[\w-]+ )?$|^$",
    re.IGNORECASE,
)
ENDS_REQUEST = re.compile(r"[.,:?]|$| (?:for|to|on|of|at|so|and|or|is|do|did|should|would|you|please|here)\b")
ANSWER_LEAD = re.compile(
    r"(?:(?:sure|yes|yeah|yep|ok|okay|oh|um|sorry|right|of course|here you go|here it is)\b\W{1,3})*"
    r"(?:(?:I think )?(?:it['’]?s|it is|that['’]s|that would be|should be|try|use)\b:? )?",
    re.IGNORECASE,
)
ANSWER_CHARACTERS = 200
# An opaque string that someone hands over is a credential, even where nobody calls it one.
HANDED_OVER = re.compile(
    r"\b(?i:pasted|supplied|provided|shared|entered|typed|sent|gave|here(?:['’]s| is) (?:my|the) key)\b:? [`\"'“]?"
    r"(?=[\w-]*[A-Z])(?=[\w-]*[a-z])(?=(?:[A-Za-z_-]*\d){3})([\w-]{20,200})(?![\w/-]|\.\w)",
    re.ASCII,
)
KEYED_IN = re.compile(
    r"\b(?:press|typ|enter|punch|key)\w{0,3}(?: in)? ([#*]?\d{4,8}[#*]?)(?![\w%]|[.,:/-]\w)", re.IGNORECASE
)
NEAR_LOCK = re.compile(rf"\b{LOCKS}\b", re.IGNORECASE)
OTHER_LANGUAGES = re.compile(
    r"(?:\b(?:passwort|kennwort|contraseña|mot de passe|senha|wachtwoord|passord(?:et)?|пароль)\b|密码|密碼|パスワード)"
    r"(?: (?:ist|lautet|es|est|é|is|er))? ?[:：是为は—]? ?([!-~]*[A-Za-z0-9!#])",
    re.IGNORECASE,
)

NOUNS = Anchored(
    NOUN,
    "pass seed recovery mnemonic pw wifi wi-fi pin cv otp ssn social door gate alarm lock padlock safe garage key"
    " building voicemail entr access sec unlock verification 2fa mfa one-time backup code comb api licen private"
    " product token login cred",
)
HANDOVERS = Anchored(HANDED_OVER, "pasted supplied provided shared entered typed sent gave here")
KEYINGS = Anchored(KEYED_IN, "press typ enter punch key")
FOREIGN_NOUNS = Anchored(OTHER_LANGUAGES, "pass kennwort contraseña mot senha wachtwoord пароль 密 パ")


def find(text: str) -> Iterator[Span]:
    for noun in NOUNS.finditer(text):
        kind, before = str(noun.lastgroup), text[max(0, noun.start() - 80) : noun.start()]
        yield from _told_after(text, noun.end(), kind, changing=bool(CHANGING.search(before)))
        if (told := BEFORE.search(before)) and ENDS_NOUN.match(text, noun.end()):
            yield from _values(text, noun.start() - len(before) + told.start(), kind, sure=False)
    yield from (match.span(1) for match in HANDOVERS.finditer(text) if is_literal(match[1]))
    for match in KEYINGS.finditer(text):
        if NEAR_LOCK.search(text, max(0, match.start() - 60), match.end() + 40) and not YEAR.fullmatch(match[1]):
            yield match.span(1)
    yield from (match.span(1) for match in FOREIGN_NOUNS.finditer(text) if is_unwordlike(match[1]))


def find_answer(question: str, answer: str) -> Iterator[Span]:
    """The secret in a reply to a text that ends by asking for one."""
    ending = question[-ANSWER_CHARACTERS:]
    for noun in NOUNS.finditer(ending):
        if ASKING.search(ending[: noun.start()]) and ENDS_REQUEST.match(ending, noun.end()):
            kind, lead = str(noun.lastgroup), ANSWER_LEAD.match(answer)
            asked = "?" in ending[noun.end() :] or "please" in ending.lower() or ending.endswith(":")
            yield from _values(answer, lead.end() if lead else 0, kind, sure=asked and len(answer) <= 60)
            if asked:
                for word in re.finditer(r"(?<![^\s(])\S", answer[:ANSWER_CHARACTERS]):
                    yield from _values(answer, word.start(), kind, sure=False)


def _told_after(text: str, start: int, kind: str, changing: bool) -> list[Span]:
    # The first "is" may belong to an aside, so each link in the clause gets a try.
    ends = (word.end() for word in re.finditer(r"\s+", text[start : start + 120]))
    for end in ends:
        link = LINK.fullmatch(text, start, start + end)
        if link and (changing or not link["to"]):
            sure = not link["to"] and len(link[0]) <= 50 and not re.search(r"[-–—=] *$|\n", link[0])
            if spans := _values(text, link.end(), kind, sure):
                return spans
    for pattern in (NEXT_TO, PRONOUN):
        if (link := pattern.match(text, start)) and (spans := _values(text, link.end(), kind, sure=False)):
            return spans
    # In `the password "word"` the quotes do the announcing.
    quoted = kind in ("password", "phrase") and re.match(r' ["“]\w+["”]', text[start : start + 40])
    return _values(text, start + 1, kind, sure=True) if quoted else []


def _values(text: str, start: int, kind: str, sure: bool) -> list[Span]:
    """The secrets that begin here. `sure` says that the sentence announces one, so ordinary words may be it."""
    if kind == "login":
        pair = LOGIN_PAIR.match(text, start) if sure else None
        return _values(text, pair.end(), "password", sure=False) if pair else []
    if kind == "code" and (bullet := re.match(r"[-*] |1[.)] ", text[start : start + 3])):
        start += bullet.end()
    span = _value(text, start, kind, sure)
    spans = []
    while span:
        spans.append(span)
        # Recovery codes come as a list of equally long values.
        gap = LIST_GAP.match(text, span[1]) if kind == "code" else None
        following = _value(text, gap.end(), kind, sure=False) if gap else None
        span = following if following and following[1] - following[0] == span[1] - span[0] else None
    return spans


def _value(text: str, start: int, kind: str, sure: bool) -> Span | None:
    if quoted := QUOTED.match(text, start):
        group = quoted.lastindex or 1
        announced = sure and kind in ("password", "phrase") and is_literal(quoted[group])
        return quoted.span(group) if announced or _fits(quoted[group], kind) else None
    if kind != "key" and (digits := DIGITS.match(text, start)):
        weak = not sure and (
            YEAR.fullmatch(digits[0]) or (len(digits[0]) < 4 and "cv" not in text[:start][-6:].lower())
        )
        return None if weak or UNIT.match(text, digits.end()) or not is_literal(digits[0]) else digits.span()
    if (word := WORD.match(text, start)) and _fits(word[0], kind):
        return word.span()
    if sure and kind in ("password", "phrase") and (words := PLAIN_WORDS.match(text, start)):
        parts = words[0].split()
        described = sum(bool(DESCRIPTION.fullmatch(part)) for part in parts)
        plausible = described == 0 if len(parts) == 1 else len(parts) >= 3 and described * 3 <= len(parts)
        if len(parts) >= 12 or (plausible and len(words[0]) >= 4 and not FUNCTION_WORDS.search(words[0])):
            return words.span() if is_literal(words[0]) else None
    return None


def _fits(value: str, kind: str) -> bool:
    if kind == "key":
        return is_keylike(value) and " " not in value
    if kind == "code":
        return is_literal(value) and bool(re.fullmatch(r"(?=.*\d)[\w#*-]{4,}|[A-Z]{4,}(?:-[A-Z]{4,})+", value))
    described = "-" in value and DESCRIPTION.fullmatch(value)
    return " " not in value and is_unwordlike(value) and not described and not CODE.match(value)
