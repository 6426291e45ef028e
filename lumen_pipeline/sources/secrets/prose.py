"""Find passwords, PINs and codes that someone states in a sentence, or gives when asked."""

import re
from collections.abc import Iterator

from lumen_pipeline.sources.secrets.anchors import AnchoredPattern
from lumen_pipeline.sources.secrets.values import (
    COMPOUND,
    DESCRIPTION,
    FOREIGN_PASSWORD,
    FUNCTION_WORDS,
    SUBJECT_MATTER,
    YEAR,
    Span,
    could_be_password,
    is_coined,
    is_foreign_name,
    is_keylike,
    is_literal,
    is_quantity,
    is_unwordlike,
)

LOCKS = r"(?:door|gate|alarm|lock|padlock|safe|garage|keypad|lock[ ]?box|key[ ]?(?:box|safe)|locker|building|voicemail)"
NOUN = re.compile(
    rf"""\b(?:
        (?P<password> pas{{1,3}}[ -]?w(?:or|ro|r|o)?d | pass[ -]?phrase | pw | pwd | pass(?=:[ ]\S*\d)
          | wi-?fi[ ](?:key|code|pass) | (?:security|secret)[ ]answer | memorable[ ](?:word|information)
          | (?:security|secret)[ ]question(?:(?=,[ ]is[ ])|[^.\n]{{0,60}}?answer) | mother['’]?s[ ]maiden[ ]name
          | answer(?=[ ](?:to|for)[ ](?:[\w'’-]+[ ]){{0,4}}?(?:security|secret)[ ]question) )
      | (?P<code> pin(?:[ ]?(?:code|number))? | puk | pass[ ]?code | cv[vc]2? | otp
          | digits[ ]on[ ]the[ ]back | sec[ ]code
          | (?:{LOCKS}|entry|entrance|access|security|unlock|verification|2fa|mfa|one-time)
            [ ](?:codes?|combination|combo)
          | (?:recovery|backup)[ ](?:codes?|keys?)
          | (?:code|combination|combo)(?=[ ](?:for|to|on|at|of)[ ](?:[\w'’-]+[ ]){{0,4}}?{LOCKS}\b) )
      | (?P<key> (?:api|access|secret|licen[cs]e|private|product|setup|2fa|totp|authenticator)[ ]key
          | (?:client|app|2fa|totp)[ ]secret | (?:api|access|auth|bot)[ ]token )
      | (?P<token> token | (?<!\[)secret | key )
    )\b""",
    re.VERBOSE | re.IGNORECASE,
)
# Another noun may not follow: "password manager is…" and "token limit is…" tell no secret.
LINK = re.compile(
    r"""[*_]{0,2}
        (?: (?:,?[ ](?:for|to|on|of|at|in|from|here|there|I|we|that|which|they|he|she|you|if|by|just|now|this|has|had)\b
              | [ ]\() (?:(?!(?-i:WHERE)\b)[^.!?\n]|\.(?=\w)){0,80}? )??
        (?: ,?[ ](?:is|was|are|(?:(?:will|should|must|would)[ ])?be|becomes|became|reads|remains
                    |ist|lautet|es|est|è|är|er|been|(?:changed|set|reset|updated)[ ]to)\b[:,]?
          | ['’]s\b | [ ]?[:=] | [ ][-–—]>? | (?P<to>[ ](?:to|as)\b) )
        (?:[*_]{1,2}(?=\s))?
        (?:[ ](?:uh|um|now|still|just|currently|actually|always|simply|literally|something[ ]like|set[ ]to|changed[ ]to
                |(?:gonna|going[ ]to)[ ]be)\b)*
        \s{1,4}""",
    re.VERBOSE | re.IGNORECASE,
)
CHANGING = re.compile(r"\b(?:chang|set|reset|updat|rotat|switch)\w*\b[^.!?\n]*$", re.IGNORECASE)
SETTING = re.compile(r"\b(?:I|we)(?: just| have|['’]ve)? (?:changed|set|reset) (?:my|the|our) (?:[\w-]+ ){0,2}$", re.I)
NEXT_TO = re.compile(r"[,?]? \(?")
PRONOUN = re.compile(
    r"[^\n]{0,100}?\b(?:it['’]?s|it is|(?:new|old) one is|(?:changed|set) it to)(?: now| still)?:? ", re.IGNORECASE
)
BEFORE = re.compile(r"(\S{4,}),? (?:is|was|as|for|that['’]s) (?:my|the|our|his|her|your|their) (?:[\w-]+ ){0,2}$")
# In "the problem with my password is…", what follows is said of the problem.
OBJECT_OF = re.compile(r"\w (?:about|with|of|on|in|to|for|from) (?:my|the|our|your|a|this|that) (?:[\w-]+ )?$", re.I)
ENDS_NOUN = re.compile(r"[.,;!?]|$| (?:for|to|on|at|now|and|if|so|but)\b", re.MULTILINE)
SENTENCE_END = re.compile(r"[.!?]\s|\n")
AFTER_ACCOUNT = re.compile(
    r"(?i)(?:\b(?:user(?:name)?|login|ssid|network|wi-?fi)\b:?(?: [\w.-]+){1,2}|\w@[\w.-]+),?(?: and)?"
    r"(?<! the)(?<! my)(?<! and)(?<! a)(?<! your)(?<! or) $"
)

QUOTED = re.compile(r"""["“'‘`]{1,3}([^"“”`\n]{2,200}?)["”'’`](?!\w)|\*\*([^*\n]{2,200})\*\*""")
WORD = re.compile(r"""[^\s"“”`]{0,200}[^\s"“”'’`.,;:?)\]]""")
DIGITS = re.compile(r"[#*]?\d(?:[ -]?\d){2,47}(?:[#*]|(?![\w%]|[.,:/-]\w))")
GROUPS = re.compile(r"[A-Z2-7]{4}(?:[ ][A-Z2-7]{4}){3,15}\b|[a-z2-7]{4}(?:[ ][a-z2-7]{4}){3,15}\b(?![ ][a-z])")
NUMBER_WORD = (
    r"(?:zero|oh|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|double|triple"
    r"|(?:twen|thir|four|for|fif|six|seven|eigh|nine)(?:ty|teen))\b"
)
SPELLED = re.compile(rf"{NUMBER_WORD}(?:[ ,-]{{1,2}}{NUMBER_WORD}){{2,19}}", re.IGNORECASE)
# A password that is spelt out names its capitals, symbols or digits, and runs to the end of the sentence.
DICTATED = re.compile(
    rf"(?=capital \w\b|(?:[\w-]+,? ){{1,8}}(?:underscore|exclamation|(?:at|dollar) sign|{NUMBER_WORD} {NUMBER_WORD}))"
    rf"(?!{FUNCTION_WORDS.pattern}|missing)[^.!?\n]{{4,120}}"
)
LIST_GAP = re.compile(r",? and |[,;]?\s+(?:[-*] |\d{1,2}[.)] )?")
PLAIN_WORDS = re.compile(
    r"[^\W\d_][\w-]*(?:[ ][\w-]+){0,23}?"
    r"(?:(?<=\d)!+|(?=[,;!]|\.(?!\w)|[ ]*$"
    r"| (?:and|but|so|if|btw|now|again|back then|by the way|[Ii] think|[-–—(])(?!\B\w)))",
    re.MULTILINE,
)
DOTTED = re.compile(r"[^\W\d_]{2,}(?:\.[^\W\d_]{2,})+(?![\w(\[]|\.\w)")
ATTRIBUTE = re.compile(
    r"pass|pw|secret|\b(?:self|this|env|config|settings|args|req|request|form|data|user|props|state|value|string|text"
    r"|required|types?|txt|com|org)\b",
    re.IGNORECASE,
)
# A "pin" may be part of a circuit or a thing of metal, and in India a "PIN code" is a postcode.
OTHER_PIN = re.compile(
    r"\b(?:gpio|header|arduino|esp32|microcontroller|board|chip|connector|sensor|led|analog|digital|input|output|diode"
    r"|solder\w*|rolling|bowling|safety|map|hinge|cotter|firing|dowel)\b|pin (?:\d\d?\b| +of)",
    re.IGNORECASE,
)
POSTAL = re.compile(
    r"\b(?:address|postal|deliver\w*|road|street|area|district|village|india|delhi|mumbai|bangalore|bengaluru|chennai"
    r"|kolkata|hyderabad|pune|\w+(?:nagar|pur|abad))\b",
    re.IGNORECASE,
)
PERSONAL = re.compile(r"\b(?:card|bank|atm|sim|phone|unlock\w*|log ?in|upi)\b", re.IGNORECASE)
CODE = re.compile(r"[A-Za-z_][\w.]*=|[a-z]+(?:_[a-z]+)+$")
ASKING = re.compile(
    r"\b(?:what(?:['’]s| is| was| are)|tell|give|send|share|provide|enter|paste|type|confirm|need|have|remind|and)\b"
    r"(?:(?!ing\b|\bhelp\b)[^.!?\n]){0,30}\b(?:the|your|its|their|that) (?:[\w'’-]+ ){0,3}$"
    r"|\b(?:what|which) (?:[\w-]+ )?$|^$",
    re.IGNORECASE,
)
ENDS_REQUEST = re.compile(r"[.,:?]|$| (?:for(?!\?)|to|on|of|at|so|and|or|is|do|did|should|would|you|please|here)\b")
ANSWER_LEAD = re.compile(
    r"(?:(?:sure|yes|yeah|yep|ok|okay|oh|um|sorry|right|of course|here you go|here it is)\b\W{1,3})*"
    r"(?:(?:I think )?(?:it['’]?s|it is|that['’]s|that would be|should be|try|use)\b:? )?",
    re.IGNORECASE,
)
REFUSAL = re.compile(r"(?:no|nope|not|never|I (?:do not|don['’]t|can['’]t|won['’]t|forgot)|I['’]d rather)\b", re.I)
ANSWER_CHARACTERS = 200
# An opaque string that someone hands over is a credential, even where nobody calls it one.
HANDED_OVER = re.compile(
    r"\b(?i:pasted|supplied|provided|shared|entered|typed|sent|gave|here(?:['’]s| is) (?:my|the) key)\b:? [`\"'“]?"
    r"(?=[\w-]*[A-Z])(?=[\w-]*[a-z])(?=(?:[A-Za-z_-]*\d){3})([\w-]{20,200})(?![\w/-]|\.\w)",
    re.ASCII,
)
# A wallet's phrase has twelve words or more, in a row or as a list.
WALLET = re.compile(
    r"\b(?:(?:seed|recovery|mnemonic|wallet|backup)[ ](?:phrase|words|seed)|(?:wallet|seed)(?=:| is)"
    r"|(?:ledger|trezor|metamask|wallet)[ ](?:backup|seed)|mnemonic|(?:12|24|twelve)[ -]words?)\b",
    re.IGNORECASE,
)
WALLET_WORDS = re.compile(
    r"""(?:(?:\b(?:is|are|was|were)\b:?|[:=])\s+|\n)["“'`]*
        ((?:(?:[-*][ ]|\d\d?[.)][ ]?)?(?!(?:the|and|with|for|are|was|from|your|its)\b)
            [a-z]{3,8}\b(?:,?\s{1,3}|,)?){12,25})""",
    re.VERBOSE,
)
OTHER_LANGUAGES = re.compile(
    rf"(?i)(?:{FOREIGN_PASSWORD})(?P<link>(?: [\w'’-]+){{0,4}}?(?: (?:ist|lautet|es|(?:c['’])?est|é|è|is|er|är)| ?:) )?"
    r" ?[:：是为は—]? ?(?P<value>[!-~À-ɏа-я]{0,99}[A-Za-z0-9!#À-ɏа-я])"
)

NOUNS = AnchoredPattern(
    NOUN,
    "pas recovery pw wifi wi-fi memorable answer pin puk digits cv otp door gate alarm lock padlock safe garage key"
    " mother building voicemail entr access sec unlock verification 2fa mfa one-time backup code comb api licen private"
    " product setup totp auth client app bot token",
)
WALLETS = AnchoredPattern(WALLET, "seed recovery mnemonic wallet backup ledger trezor metamask 12 24 twelve")
HANDOVERS = AnchoredPattern(HANDED_OVER, "pasted supplied provided shared entered typed sent gave here")
FOREIGN_NOUNS = AnchoredPattern(OTHER_LANGUAGES, " ".join(re.findall(r"(?:^|\|)(\w+)", FOREIGN_PASSWORD)))


def find_in_prose(text: str) -> Iterator[Span]:
    """Yield the secrets that a sentence announces, as in "my password is ..."."""
    for noun in NOUNS.finditer(text):
        kind, before = str(noun.lastgroup), text[max(0, noun.start() - 80) : noun.start()]
        spans = _told_after(text, noun.end(), kind, before)
        if (told := BEFORE.search(before)) and ENDS_NOUN.match(text, noun.end()):
            spans += _values(text, noun.start() - len(before) + told.start(), kind, sure=False)
        yield from (span for span in spans if not _means_something_else(noun, span))
    for match in WALLETS.finditer(text):
        words = WALLET_WORDS.search(text, match.end(), match.end() + 500)
        if words and words.start() - match.end() <= 50:
            yield words.start(1), words.start(1) + len(words[1].rstrip(", \t\n"))
    yield from (match.span(1) for match in HANDOVERS.finditer(text) if is_literal(match[1]))
    for match in FOREIGN_NOUNS.finditer(text):
        ends_clause = text[match.end() : match.end() + 1] in ".,\n"
        if is_unwordlike(match["value"]) or (match["link"] and ends_clause and is_foreign_name(match["value"])):
            yield match.span("value")


def find_answer(question: str, answer: str) -> Iterator[Span]:
    """Yield the secret in a reply to a text that ends by asking for one."""
    ending = question[-ANSWER_CHARACTERS:]
    for noun in NOUNS.finditer(ending):
        if ASKING.search(ending[: noun.start()]) and ENDS_REQUEST.match(ending, noun.end()):
            kind, lead = str(noun.lastgroup), ANSWER_LEAD.match(answer)
            asked = "?" in ending[noun.end() :] or "please" in ending.lower() or ending.endswith(":")
            yield from _values(answer, lead.end() if lead else 0, kind, sure=asked and len(answer) <= 60)
            if asked and not REFUSAL.match(answer, lead.end() if lead else 0):
                for word in re.finditer(r"(?<![^\s(])\S", answer[:ANSWER_CHARACTERS]):
                    yield from _values(answer, word.start(), kind, sure=False)


def speaks_of_secret(text: str, span: Span) -> bool:
    """Return True if the sentence around the span names a password or a code."""
    return any(noun.lastgroup in ("password", "code") for noun in NOUNS.finditer("".join(_sentence(text, span))))


def is_other_pin(clause: str) -> bool:
    """Return True if the clause is about a circuit, a thing of metal or a postcode."""
    return bool(OTHER_PIN.search(clause) or POSTAL.search(clause)) and not PERSONAL.search(clause)


def _sentence(text: str, span: Span) -> tuple[str, str]:
    """Return the near part of the span's sentence: what comes before the span, and the rest."""
    before = SENTENCE_END.split(text[max(0, span[0] - 60) : span[0]])[-1]
    return before, text[span[0] : span[1]] + SENTENCE_END.split(text[span[1] : span[1] + 40])[0]


def _means_something_else(noun: re.Match[str], span: Span) -> bool:
    """Return True if the words around the noun show that it names no secret here."""
    name, value = noun[0].lower(), noun.string[span[0] : span[1]]
    before, rest = _sentence(noun.string, (noun.start(), max(noun.end(), span[1])))
    clause = before + rest
    if name.startswith("pin") and not PERSONAL.search(clause):
        postcode = "code" in name and re.fullmatch(r"[1-8]\d\d ?\d{3}", value) and POSTAL.search(clause)
        is_part = OTHER_PIN.search(clause) or noun.string.startswith(" of ", span[1])
        return bool(postcode or (name == "pin" and is_part and not before.lower().endswith("my ")))
    if name == "building code":
        return bool(re.fullmatch(rf"{YEAR.pattern}(?:-[A-Z]+)?", value))
    if name == "key":
        return not re.fullmatch(r"[A-Za-z0-9]{20,}", value) or before.lower().endswith("public ")
    # Three digits open a lock or prove a card. Elsewhere they are a status or an error.
    return name.startswith(("access", "entry", "verification")) and len(value) < 4


def _told_after(text: str, start: int, kind: str, before: str) -> list[Span]:
    """Return the secrets that follow the noun which ends at `start`."""
    changing, is_subject = CHANGING.search(before), not OBJECT_OF.search(before)
    # The first "is" may belong to an aside, so each link in the clause gets a try.
    ends = (word.end() for word in re.finditer(r"\s+", text[start : start + 120]))
    for end in ends:
        link = LINK.fullmatch(text, start, start + end)
        if link and (changing or not link["to"]):
            sure = len(link[0]) <= 50 and not re.search(r"[-–—=] *$|\n", link[0])
            sure &= (
                link[0].strip() == "to" and bool(SETTING.search(before)) if link["to"] else is_subject or kind == "code"
            )
            if spans := _values(text, link.end(), kind, sure):
                return spans
    for pattern in (NEXT_TO, PRONOUN):
        if (link := pattern.match(text, start)) and (spans := _values(text, link.end(), kind, sure=False)):
            return spans
    # In `the password "word"` the quotes do the announcing, and in "user al password word" the account does.
    bare = re.match(r""" (?:["“']\w+["”']|(\w+)(?:[.,]|$))""", text[start : start + 40], re.MULTILINE)
    announced = kind == "password" and bare and (not bare[1] or AFTER_ACCOUNT.search(before))
    return _values(text, start + 1, kind, sure=True) if announced else []


def _values(text: str, start: int, kind: str, sure: bool) -> list[Span]:
    """Return the secrets that begin here. If the sentence is `sure` to announce one, plain words may be it."""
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
        announced = sure and kind == "password" and is_literal(quoted[group])
        return quoted.span(group) if announced or _fits(quoted[group], kind) else None
    if kind == "key" and (groups := GROUPS.match(text, start)) and re.search(r"\d", groups[0]):
        return groups.span()
    if kind in ("password", "code") and (spelled := SPELLED.match(text, start)):
        return spelled.span()
    if kind == "password" and sure and (dictated := DICTATED.match(text, start)):
        return dictated.span()
    if kind in ("password", "code") and (digits := DIGITS.match(text, start)):
        weak = not sure and (YEAR.fullmatch(digits[0]) or len(digits[0]) < 4)
        return None if weak or is_quantity(text, *digits.span()) or not is_literal(digits[0]) else digits.span()
    if (word := WORD.match(text, start)) and _fits(word[0], kind):
        return word.span()
    if sure and kind == "password" and (dotted := DOTTED.match(text, start)):
        return None if ATTRIBUTE.search(dotted[0]) else dotted.span()
    words = PLAIN_WORDS.match(text, start) if sure and kind == "password" else None
    if words and is_literal(words[0]) and could_be_password(words[0]):
        return words.span()
    return word.span() if sure and kind == "password" and word and is_coined(word[0]) else None


def _fits(value: str, kind: str) -> bool:
    if kind in ("key", "token"):
        return is_keylike(value) and " " not in value and not (kind == "token" and COMPOUND.fullmatch(value))
    if kind == "code":
        is_code = re.fullmatch(r"(?=.*\d)(?!\d+-?[a-z]{3,}$)[\w#*-]{4,}|[A-Z]{4,}(?:-[A-Z]{4,})+", value)
        return is_literal(value) and bool(is_code)
    described = SUBJECT_MATTER.fullmatch(value) or ("-" in value and DESCRIPTION.fullmatch(value))
    return " " not in value and is_unwordlike(value) and not described and not CODE.match(value)
