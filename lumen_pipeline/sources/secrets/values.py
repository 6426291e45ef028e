"""What the rules share: tests that tell a secret from a word, a placeholder, a quantity or a piece of code."""

import re

from lumen_pipeline.language.words import word_classes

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

FUNCTION_WORDS = re.compile(
    r"\b(?:a|an|the|my|your|our|his|her|their|its|it|i|you|we|not|no|never|too|very|so|in|on|at|to|of|for|with|from|by"
    r"|and|or|is|as|that|this|what|how|being|also|only|really|pretty|quite|than|via|per|when|because"
    r"|now|again|like|about|under|over|after|before|behind|inside|between|within|without|every|each|all|some|any|both"
    r"|which|where|who|can|must|should|will|has|have|was|are|be|if|then|there|these|those|they|less|more|much|most)\b",
    re.IGNORECASE,
)
# What people say about a password, as opposed to what it is.
DESCRIPTION = re.compile(
    r"""(?:\w+-)+(?:\w+ed|sensitive|text|only|time|use)
      | wrong|right|(?:in)?correct|(?:in)?valid|weak|strong|long|short|blank|empty
      | (?:weak|strong|long|short|saf|bett)er|gone|lost|here
      | fine|ok|okay|good|bad|old|new|same|safe|unsafe|(?:in)?secure|secret|private|public|set|unset|reset
      | there|simple|easy|hard|complex|random|unique|known|unknown|hidden|stolen|broken|shown|kept|read|mine|yours|ours
      | enough|default|plain|plaintext|none|null|true|false|str|string|yes|yeah|yep|nope|sure|thanks|done|below|above
      | somewhere|elsewhere|nowhere|everywhere|whatever|nothing|fake|stale|due|out|up|off|down|ready|important|key
      | common|later|sorry|why|please|help|hi|hello|wait|skip|cancel|stop|continue|maybe|unsure|dunno|forgot|idk
      | rubbish|garbage|overkill|gibberish|nonsense|junk|trash|crap|history|toast|nevermind|sent|held|built|obsolete
      | required|optional|expired|missing|working|pending|temporary|encrypted|hashed""",
    re.VERBOSE | re.IGNORECASE,
)
# A phrase with one of these is about passwords.
SUBJECT_MATTER = re.compile(
    r"""char(?:acter)?s?|letters?|digits?|numbers?|symbols?|words?|text|ascii|unicode|min(?:imum)?|max(?:imum)?|length
      | (?:lower|upper)(?:case)?|case|hash|fields?|rules?|policy|step|error|option|version|managers?|rotation
      | bitwarden|lastpass|keepass\w*|dashlane|nordpass|keychain|okta|bcrypt|scrypt|sso|ldap
      | null|secretstr|bytes|bool(?:ean)?|varchar""",
    re.VERBOSE | re.IGNORECASE,
)
DESCRIBING_ENDING = re.compile(r"\w*(?:(?P<participle>ed|ing|en)|ly|able|ible|ive|ous|ful|less|ary|ory|al|ic|ent)")
UNIT = re.compile(
    r"""[ ]?(?:%|(?:char\w*|digit|bit|byte|day|week|month|year|hour|minute|second|time|word|token|line|attempt
                 |[kmc]?[gml]|[kmg]b|ms|[km]?hz|ft|feet|inch|yen|euro|usd|eur|gbp|inr|kr|people)s?\b)
      | [ ](?:a|an|per)[ ](?:day|week|month|year|hour|night)\b
      | [ ](?!(?:this|thanks|cheers|always|perhaps|unless|plus|does|gets|lets|works|opens|unlocks|fails|keeps|seems
               |expires|belongs|gives|means|looks|needs|goes|disarms|sorts|yours|ours)\b)[a-z]{3,}s\b
      | (?:[ ][A-Z]\w+){1,2}[ ](?:St(?:reet)?|R(?:oa)?d|Ave(?:nue)?|Lane|Drive|Way|Boulevard)\b""",
    re.VERBOSE,
)
FOREIGN_PASSWORD = (
    r"passwort|kennwort|contrase[nñ]a|clave\b(?! es [a-z]+\b)|mot de passe|mdp\b|senha|wachtwoord|passord\w*"
    r"|lösenord\w*|adgangskode\w*|salasana\w*|hasło|heslo|jelsz\w*|şifre\w*|wlan-schlüssel|kata sandi|mật khẩu"
    r"|المرور|пароль|密码|密碼|パスワード|비밀번호"
)
# Without their dictionaries, participles and adjectives are known by their endings, and the commonest are listed.
FOREIGN_DESCRIPTION = re.compile(
    r"\w*(?:[ai][dt][ao]|ée?|du|ig|lich|[ai]ble|[aá]vel|ect[ao]?|ire|[ae]nte?|en|ert|[aoá]ri[ao]|cil|ый|ой)"
    r"|(?:ge|ver|un|in|on)\w+|falsch|sicher|schwach|(?:segur|cort|larg|nuev|frac)[ao]|d[eé]bil|fuerte|forte|court|sterk"
)
CURRENCY = tuple("$€£¥₹")


def is_literal(value: str) -> bool:
    """Return True if the value is written out, and is no placeholder, reference or technical term."""
    return not (PLACEHOLDER.fullmatch(value) or REFERENCE.fullmatch(value) or TECHNICAL_TERM.fullmatch(value))


def is_unwordlike(value: str) -> bool:
    """Return True if it has digits, inner symbols or words run together, as no ordinary word does."""
    return (
        len(value) >= 4
        and is_literal(value)
        and bool(re.search(r"\d|[!@#$%^&*+=?~]\w|\w[@#$%^&*+=]|[a-z][A-Z][a-z]+[A-Z]|^(?:[^\W_]{3,}[-_]){2,}\w", value))
    )


def is_keylike(value: str) -> bool:
    """Return True if it looks generated. "Token" and "key" have everyday meanings, so their values must."""
    return len(value) >= 10 and is_literal(value) and bool(re.search(r"\d[\W_]?[A-Za-z]|[A-Za-z][\W_]?\d{3}", value))


def is_distinctive(value: str) -> bool:
    """Return True if another occurrence of the value is surely the same secret."""
    return not (YEAR.fullmatch(value) or re.fullmatch(r"\d{1,4}00", value)) and (
        is_unwordlike(value) or len(value) >= 16
    )


def is_quantity(text: str, start: int, end: int) -> bool:
    """Return True if the number there counts, measures or prices something, or is that of a house."""
    return bool(UNIT.match(text, end)) or text.endswith(CURRENCY, 0, start)


def could_be_password(phrase: str) -> bool:
    """Return True if the words after "my password is" give it away, rather than describe it."""
    words = phrase.rstrip("!").split()
    if len(phrase) < 4 or FUNCTION_WORDS.search(phrase) or any(map(SUBJECT_MATTER.fullmatch, words)):
        return False
    if len(words) == 1:
        return not _describes(words[0], alone=True)
    return sum(_describes(word, alone=False) for word in words) * 3 <= len(words)


def is_coined(word: str) -> bool:
    """Return True for a long word that is in no dictionary, such as "bananabread"."""
    return len(word) >= 8 and word.isalpha() and could_be_password(word) and not word_classes(word.lower())


def is_foreign_name(word: str) -> bool:
    """Return True if the word after "mi contraseña es" and the like gives the password away."""
    return len(word) >= 5 and word.rstrip("!").isalpha() and not FOREIGN_DESCRIPTION.fullmatch(word)


def _describes(word: str, alone: bool) -> bool:
    """Return True if the word describes a password, as "badly" does and "butterfly" does not.

    An adjective before a noun, or a capital letter, makes a name.
    """
    if DESCRIPTION.fullmatch(word):
        return True
    if word.istitle():
        return False
    classes = word_classes(word.lower())
    modifies = bool(classes & {"ADJ", "ADV"})
    if ending := DESCRIBING_ENDING.fullmatch(word.lower()):
        is_verb_form = ending["participle"] in ("ed", "ing") and "VERB" in classes
        return modifies or is_verb_form or "NOUN" not in classes
    return alone and modifies and "NOUN" not in classes
