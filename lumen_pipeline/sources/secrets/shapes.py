"""Find secrets by their form: vendors' keys, random strings, and card, bank and identity numbers."""

import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from itertools import pairwise

from lumen_pipeline.sources.secrets.anchors import AnchoredPattern
from lumen_pipeline.sources.secrets.values import PLACEHOLDER, Span, is_quantity

# Only these detectors' patterns are used. Their `verify` methods, which call the vendors, never run.
DETECTORS = {
    "AWSKeyDetector",
    "AzureStorageKeyDetector",
    "DiscordBotTokenDetector",
    "GitHubTokenDetector",
    "GitLabTokenDetector",
    "JwtTokenDetector",
    "MailchimpDetector",
    "PypiTokenDetector",
    "SendGridDetector",
    "SquareOAuthDetector",
    "StripeDetector",
    "TelegramBotTokenDetector",
}
PREFIXED = re.compile(
    r"""(?<![A-Za-z0-9])(?:
        (?:sk|rk)[-_](?=[\w-]{0,80}\d)(?=[\w-]{0,80}[A-Za-z0-9]{10})[\w-]{16,} | (?:sk|rk)_(?:live|test)_\w{8,}
      | (?:gh[pousr]|github_pat|hf|gsk|npm|whsec|dop_v1|shpat|lin_api|sbp|r8|ntn)_(?=\w{0,80}[A-Za-z0-9]{16})\w+
      | (?:xox[abeoprs]|xapp|glpat|pplx|xai|tskey|GOCSPX)-(?=[\w-]{0,80}\d)[\w-]{10,}
      | AIza[\w-]{30,} | ya29\.[\w.-]{20,} | hvs\.[\w-]{20,} | SK[0-9a-f]{32} | AGE-SECRET-KEY-\w+
    )""",
    re.VERBOSE | re.ASCII,
)
LONG_WORD = re.compile(r"[\w+/=.:-]{16,8192}", re.ASCII)
RANDOM_RUN = re.compile(r"(?<![^\s\"'`=:(])[A-Za-z0-9+_-][A-Za-z0-9+/_-]{31,199}={0,2}(?![\w+/-]|\.\w)")
CHECKSUM = re.compile(r"sha\d+[-:]|h1:|AAAA[BCE]", re.IGNORECASE)  # AAAA… opens a public SSH key

PRIVATE_KEY = re.compile(
    r"""-----BEGIN[ A-Z0-9]*PRIVATE[ ]KEY[ A-Z]*-----
        (?: (?:(?!-----BEGIN).){0,20000}? -----END[ A-Z0-9]*----- | (?:(?:\s|\\n)+[A-Za-z0-9+/=]{16,})+ )""",
    re.VERBOSE | re.DOTALL,
)
IN_URL = re.compile(
    r"""://[^\s:/@]{0,200}:(?!\d+[/?])([^\s/]{1,200})@[\w\[]
      | (?<!http)(?<!https)://[\w.-]{0,200}:(?!\d+[/?])([^\s@]{1,200})@[\w\[]
      | ://([A-Za-z0-9_-]{20,200})@\w
      | (?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/([\w/-]{16,})
      | [?&](?:key|sig|signature|X-Amz-Signature)=([\w%.~+-]{16,})""",
    re.VERBOSE,
)
URL_HINTS = ("://", ".com/", "key=", "sig=", "ignature=")  # each match holds one
STAND_INS = {"pass", "password", "pwd", "secret"}
# What is named as one of these opens nothing, however random it looks.
IDENTIFIER = re.compile(
    r"(?:(?<!session )(?<!session_)(?<![a-z])id|(?<!session)(?-i:Id)|address|hash|checksum|fingerprint|public[ _]?key)"
    r"(?: is| was)?\W{1,5}$",
    re.IGNORECASE,
)

LABEL = re.compile(
    r"""\b(?:
        (?: (?:bank[ ])?account | acct?\.? | a/c | routing | transit | passport | social[ ](?:security|insurance)
          | national[ ](?:insurance|identity|identification|id) | personal[ ](?:identity|identification|id)
          | identity(?:[ ]card)? | id[ ]card | (?:driv(?:er['’]?s?|ing))[ ]licen[cs]e | tax(?:payer)?(?:[ ]file|[ ]id)?
          | nhs | medicare | health[ ](?:card|insurance) | ni | pps | ss
        ) [ ]?(?: number\b | num\b | no\b\.? | nr\b\.? | \# )
      | (?: iban | sort[ ]code | bsb | clabe | routing | (?:bank|checking|savings|current)[ ]account | passport
          | ssn | social[ ]security | national[ ](?:insurance|id) | nino | tax[ ]id | driver['’]?s[ ]licen[cs]e
          | (?-i:SIN|TIN|ITIN|TFN|UTR|PAN|NIE|NIF|NIR) | bsn | cpf | dni | curp | pesel | nric | aadhaa?r
          | personnummer | f[øo]dselsnummer | codice[ ]fiscale | steuer-?id | kontonummer )\b
    )""",
    re.VERBOSE | re.IGNORECASE,
)
LABELS = AnchoredPattern(
    LABEL,
    "bank acc a/c routing transit passport social national person identity id driv tax nhs medicare health ni pps ss"
    " iban sort bsb clabe checking savings current sin tin itin tfn utr pan bsn cpf dni curp pesel nric aadha fødsel"
    " fodsel codice steuer kontonummer",
)
LABELLED = re.compile(
    r"""[*_]{0,2} (?: ,?[ ](?:for|at|with|on|of|in|which|that)\b (?:[ ][^\W\d][\w'’&-]*){0,5}? (?=[ ]is\b|[ ]was\b|:) )?
        (?: [ ](?:is|was|ist|lautet|es|est|é|è|er|är|reads)\b(?:[ ]now\b)? | ['’]s )?
        [ ]?[:=\#,–—-]? [*_]{0,2} \s{0,3} ["“'`]?
        (?P<number> (?:[A-Z]{1,6}[ -]?|[a-z]{2}(?=\d))?
                    \d (?:[ .-]?\d|[A-Za-z]|[ -][A-Z]{1,4}(?![a-z])(?=[ -]?\d)){4,40}
                    (?:[ -][A-D]\b(?![ ][a-z]))? )
        (?![\w%]|[.,:/]\d)""",
    re.VERBOSE,
)
DATE_OR_AMOUNT = re.compile(r"\d{4}-\d\d-\d\d|\d\d[.-]\d\d[.-]\d{4}|\d+\.\d\d|[1-9]\d{0,3}0{3,}|(?:19|20)\d\d-20\d\d")
MIN_DIGITS = 5

# Each form, with the module of python-stdnum that checks it. A bare run of digits passes a checksum too often.
FORMS = {
    r"\d{3}-\d\d-\d{4}": "us.ssn",
    r"\d{3}\.\d{3}\.\d{3}-\d\d": "br.cpf",
    r"\d{8}-?[A-Z]": "es.dni",
    r"[XYZ]-?\d{7}-?[A-Z]": "es.nie",
    r"[A-Z]{6}\d\d[A-Z]\d\d[A-Z]\d{3}[A-Z]": "it.codicefiscale",
    r"[A-Z]{4}\d{6}[HM][A-Z]{5}\w\d": "mx.curp",
    r"\d{6}[-+A]\d{3}[\dA-Y]": "fi.hetu",
    r"(?:\d\d)?\d{6}-\d{4}": "se.personnummer",
    r"756\.\d{4}\.\d{4}\.\d\d": "ch.ssn",
    r"[12] \d\d \d\d \d[\dAB] \d{3} \d{3} \d\d": "fr.nir",
    r"\d{6}-[1-4]\d{6}": "kr.rrn",
    r"\d{6}(?:19|20)\d{9}[\dX]": "cn.ric",
}
FORMED = re.compile(rf"(?=[\dA-Z])(?<![A-Za-z0-9_./-])(?:{'|'.join(FORMS)})(?![A-Za-z0-9_]|[./-]\d)")
BRITISH_INSURANCE = re.compile(r"\b[A-CEGHJ-PR-TW-Z]{2}( ?)\d\d\1\d\d\1\d\d\1[A-D]\b")
IBAN = re.compile(r"\b[A-Za-z]{2}\d\d(?:[ -]?[A-Za-z0-9]{4}){2,7}(?:[ -]?[A-Za-z0-9]{1,3})?\b")
CARD = re.compile(r"(?<![\w.+/-])(?:\d{4}([ .-])\d{4}\1\d{4}\1\d{4}|\d{4}([ -])\d{6}\2\d{4,5}|\d{13,19})(?!\w|[.-]\d)")
CARD_ISSUER = re.compile(r"4\d{15}|5[1-5]\d{14}|2[2-7]\d{14}|3[47]\d{13}|3[068]\d{12}|(?:35|6[025])\d{14}")
CARD_LABEL = re.compile(
    r"(?:\b(?:credit|debit|bank|payment|my|our|his|her|the|new) card|(?<!\w )\bcard|\b(?:visa|mastercard|amex))"
    r"(?: card)?(?:[ _]?(?:number|no\.?|#))?(?: is| was)?\W{0,5}$",
    re.IGNORECASE,
)
OTHER_LABEL = re.compile(
    r"\b(?:tracking|order|invoice|serial|part|model|isbn|ean|sku|imei|ticket|booking|parcel|shipment|case|item|phone)"
    r"(?:[ _]?(?:number|no\.?|id|code))?(?: is| was)?\W{0,4}$",
    re.IGNORECASE,
)
DIGITS = re.compile(r"\d[ .-]?\d[ .-]?\d")  # far quicker to look for than any of them
FOUR_DIGITS = re.compile(r"\d\d\d\d")


def find_by_shape(text: str) -> Iterator[Span]:
    """Yield vendors' keys, random strings, private keys and credentials in URLs."""
    words = list(LONG_WORD.finditer(text))
    for word in words:
        yield from _vendor_keys(word)
    for match in RANDOM_RUN.finditer(text) if words else ():
        start = match.start()
        if _looks_random(match[0]) and not (
            CHECKSUM.search(text, max(0, start - 7), start + 7) or IDENTIFIER.search(text, max(0, start - 25), start)
        ):
            yield match.span()
    yield from (match.span() for match in PRIVATE_KEY.finditer(text))
    for match in IN_URL.finditer(text) if any(hint in text for hint in URL_HINTS) else ():
        if match.lastindex and not PLACEHOLDER.fullmatch(value := match[match.lastindex]) and value not in STAND_INS:
            yield match.span(match.lastindex)


def find_prefixed(text: str) -> Iterator[Span]:
    """Yield only keys with a vendor's prefix, for text in which a random string is an id."""
    for word in LONG_WORD.finditer(text):
        if word[0].islower() and "_" not in word[0]:  # spares most paths the loading of detect-secrets
            yield from (match.span() for match in PREFIXED.finditer(text, *word.span()))
        else:
            yield from _vendor_keys(word)


def find_numbers(text: str) -> Iterator[Span]:
    """Yield the numbers that a label announces, and those whose form and checksum leave no doubt."""
    if not DIGITS.search(text):
        return
    yield from find_labelled(text)
    yield from _ibans(text)
    for start, end in (*_cards(text), *_identity_numbers(text)):
        if not OTHER_LABEL.search(text, max(0, start - 30), start):
            yield start, end


def find_labelled(text: str) -> Iterator[Span]:
    """Yield the numbers that follow a label such as "passport number"."""
    for label in LABELS.finditer(text):
        labelled = LABELLED.match(text, label.end())
        # "My current account is 12450" gives a balance.
        shortest = 7 if label[0].lower().endswith("account") else 0
        if labelled and len(labelled["number"]) >= shortest and _is_number(text, *labelled.span("number")):
            yield labelled.span("number")


def _vendor_keys(word: re.Match[str]) -> Iterator[Span]:
    for pattern in _vendor_patterns():
        for match in pattern.finditer(word[0]):
            # A pattern may stop short of a token's end.
            tail = re.match(r"[\w-]*", word[0][match.end() :])
            end = match.end() + (tail.end() if tail else 0)
            yield word.start() + match.start(), word.start() + len(word[0][:end].rstrip("."))


@cache
def _vendor_patterns() -> list[re.Pattern[str]]:
    # Imported late: it takes a while, and a scan that finds nothing changed does not need it.
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class

    detectors: list[type] = list(get_mapping_from_secret_type_to_class().values())
    return [
        PREFIXED,
        *(pattern for each in detectors if each.__name__ in DETECTORS for pattern in vars(each)["denylist"]),
    ]


def _looks_random(run: str) -> bool:
    """Return True if the run hops between digits and cases, as names, paths and hashes do not."""
    kinds = ["0" if character.isdigit() else "A" if character.isupper() else "a" for character in run]
    hops = sum(one != other for one, other in pairwise(kinds))
    return min(map(kinds.count, "0A")) >= 3 and bool(re.search("[a-z]", run)) and hops >= 0.48 * len(run)


def _is_number(text: str, start: int, end: int) -> bool:
    value = text[start:end]
    enough = sum(map(str.isdigit, value)) >= MIN_DIGITS or len(value) >= 10
    return enough and not DATE_OR_AMOUNT.fullmatch(value) and (len(value) > 7 or not is_quantity(text, start, end))


def _ibans(text: str) -> Iterator[Span]:
    """Yield valid IBANs. The pattern may take in short words after one, so shorter readings are tried too."""
    for match in IBAN.finditer(text):
        ends = [group.end() for group in re.finditer(r"[^ -]+", match[0]) if group.end() >= 15]
        for end in reversed(ends):
            if _is_valid("iban", match[0][:end], check_country=False):
                yield match.start(), match.start() + end
                break


def _cards(text: str) -> Iterator[Span]:
    for match in CARD.finditer(text) if FOUR_DIGITS.search(text) else ():
        digits = re.sub(r"\D", "", match[0])
        # A mistyped number fails the checksum and still gives most of the card away.
        named = CARD_LABEL.search(text, max(0, match.start() - 40), match.start())
        if named or (CARD_ISSUER.fullmatch(digits) and _is_valid("luhn", digits)):
            yield match.span()


def _identity_numbers(text: str) -> Iterator[Span]:
    for match in FORMED.finditer(text):
        if any(re.fullmatch(form, match[0]) and _is_valid(module, match[0]) for form, module in FORMS.items()):
            yield match.span()
    yield from (match.span() for match in BRITISH_INSURANCE.finditer(text))


def _is_valid(module: str, number: str, **options: bool) -> bool:
    return bool(import_module(f"stdnum.{module}").is_valid(number, **options))
