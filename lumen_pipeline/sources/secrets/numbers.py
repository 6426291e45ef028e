"""Card, bank and identity numbers: those that a label announces, and those whose form and checksum leave no doubt."""

import re
from collections.abc import Iterator
from importlib import import_module

from lumen_pipeline.sources.secrets.anchors import Anchored
from lumen_pipeline.sources.secrets.values import Span
from lumen_pipeline.sources.secrets.words import is_quantity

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
LABELS = Anchored(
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
FEWEST_DIGITS = 5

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
FORMED = re.compile(rf"(?<![A-Za-z0-9_./-])(?:{'|'.join(FORMS)})(?![A-Za-z0-9_]|[./-]\d)")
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


def find(text: str) -> Iterator[Span]:
    if not DIGITS.search(text):
        return
    yield from find_labelled(text)
    yield from _ibans(text)
    for start, end in (*_cards(text), *_identity_numbers(text)):
        if not OTHER_LABEL.search(text, max(0, start - 30), start):
            yield start, end


def find_labelled(text: str) -> Iterator[Span]:
    for label in LABELS.finditer(text):
        told = LABELLED.match(text, label.end())
        # "My current account is 12450" gives a balance.
        shortest = 7 if label[0].lower().endswith("account") else 0
        if told and len(told["number"]) >= shortest and _is_number(text, *told.span("number")):
            yield told.span("number")


def _is_number(text: str, start: int, end: int) -> bool:
    value = text[start:end]
    enough = sum(map(str.isdigit, value)) >= FEWEST_DIGITS or len(value) >= 10
    return enough and not DATE_OR_AMOUNT.fullmatch(value) and (len(value) > 7 or not is_quantity(text, start, end))


def _ibans(text: str) -> Iterator[Span]:
    """The pattern may take in short words after the number, so each shorter reading gets a try."""
    for match in IBAN.finditer(text):
        ends = [group.end() for group in re.finditer(r"[^ -]+", match[0]) if group.end() >= 15]
        for end in reversed(ends):
            if _is_valid("iban", match[0][:end], check_country=False):
                yield match.start(), match.start() + end
                break


def _cards(text: str) -> Iterator[Span]:
    for match in CARD.finditer(text):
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
