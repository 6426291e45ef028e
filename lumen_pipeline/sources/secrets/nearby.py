"""Find unusual values near a word for a credential, whatever the syntax between them."""

import re
from collections.abc import Iterator

from lumen_pipeline.sources.secrets.prose import SENTENCE_END, is_other_pin
from lumen_pipeline.sources.secrets.shapes import DATE_OR_AMOUNT, LABEL
from lumen_pipeline.sources.secrets.values import COMPOUND, FOREIGN_PASSWORD, YEAR, Span, is_literal, is_quantity

# Cues are searched in lower case, with spaces for underscores.
PASSWORD_CUE = re.compile(
    rf"pas+[ -]?(?:w[ord]|phrase|code)|credential|securestring|{FOREIGN_PASSWORD}"
    r"|\b(?:p/?wd?|ps+w\w*|psk|creds|crack|to guess|(?:secure|strong) enough|us(?:e|ing) +for every\w*|sudo -s)\b"
)
# These count only before a value: getting access, or naming the account that the value goes with.
ACCESS_CUE = re.compile(
    r"""\b(?:(?:log|sign)(?:s|ged|ging|ed)?[ -]?(?:in|on)(?:to)?|wi-?fi|wlan|(?:un)?lock(?:ed|s)?|(?:en|de)crypt\w*)\b
      | (?:pass|\bauth|\bsecret|(?:wpa2?|network)[ ]key)(?:[ ]is)?\W+$ | connect\w*\(.*,[ ]?["']$ | protected
      | (?:\buser(?:name)?\W+\S+|\badmin|\broot)\W+(?:and[ ])?$ | \s[-/]u[ :]\w+(?:.*\s[-/]p[ :]|,)$
      | @[\w-]+\.[a-z.]+(?:[ ]?[:/|\n][ ]?|[ ]-[ ])$ | (?::\w+){3}[:/]$""",
    re.VERBOSE,
)
KEY_CUE = re.compile(r"(?:key|token|secret|appid)s?\b|\b(?:api|auth|bearer|session|licen[cs]e|2fa|totp)\b")
RECOVERY_CUE = re.compile(r"2fa|mfa|authenticator|(?:recovery|backup) code|(?:guard code|\bkey is)\W+$")
CODE_CUE = re.compile(
    rf"pas+[ -]?(?:w[ord]|code)|{FOREIGN_PASSWORD}|暗証|验证码|пин|(?:tür|digi|port|dør|deur|toegangs)[ck]od"
    r"|\b(?:m?pin(?:-?[ck]od\w*|s)?|puk|otp|2fa|pwd?|geheimzahl|key ?(?:safe|box|pad)|lock ?box|(?:bike|screen) lock"
    r"|unlocks?|disarm\w*|(?:to get|(?:get|let)s \w+) in(?! touch)|(?:digit|verification|recovery|backup) codes?)\b"
)
# A lock, a code and a way to open have everyday meanings. It takes two, or one that the number is said to be.
LOCK = re.compile(
    r"\b(?:door|gate|alarme?|(?:pad)?lock|safe|garage|entrance|building|buzzer|intercom|voicemail|tablet|ipad|atm"
    r"|cash machine|spare key|porte|portail|immeuble|puerta|alarma|porta|cancello|\w*tür|tresor|domofon\w*)\b"
)
CODE_WORD = re.compile(r"\b(?:[ck]od(?:es?|en)?|c[oó]di(?:go|ce)|comb(?:o|ina\w+)|(?:access|entry)(?=\W+$))\b")
OPENING = re.compile(r"\b(?:opens|(?:press|typ|enter|punch|dial|key|tap)(?:e?[ds]?|ing))\b")
STATED = re.compile(r"(?:\b(?:is|are|ist|est?|är|now|needs|set to|code|comb\w+|access)|['’]s|[:=-]) $")
OTHER_CODE = re.compile(
    r"\b(?:err\w*|exit|status|http|fail\w*|denied|declined|fault|return\w*|means|lines?|bugs?|python|source|zip|post\w*"
    r"|area|country|dial+ing|branch|tax|product|item|course|colou?r|promo|discount|coupon|voucher|left at)\b|[{}]"
)
AFTER_CARD = re.compile(
    r"(?:\d[\d -]{14}.{0,25}(?:\d\d/\d\d(?:,? and)?|cid|security \w+)|cv[vc][^\n\d]{0,30}|sec\w* code)\W+$"
)
NUMBER_CUE = re.compile(
    r"\b(?:acct?|a/c|my social|soc sec|my id|id number|green card|medicare|licen[cs]e(?! is)|\w*karten\w+|tarjeta"
    r"|(?:pay|transfer|wire|deposit)\w* (?:\w+ ){0,2}(?:in)?to|cuenta|compte|rekening\w*|sécu\w*|pas+[ae]port\w*"
    r"|\w*konto\w*|reisepass\w*|\w*ausweis\w*|account(?: is)?(?=\W*$))\b|卡号|账号|口座"
)
# The nearest label wins: what follows one of these is a thing, a place, an amount or somebody's name.
OTHER_ROLE = re.compile(
    r"""\b(?: the|an?|my|our|your|in|on|at|of|(?<!pin[ ])from
            | (?<!code[ ])for|by|via|about|around|than|since|until|during|uses|runs|supports|install|costs?|paid )[ ]$
      | \b(?: model|version|error|status|port|room|flat|unit|door[ ]number|order|ref|reference|ticket|invoice|booking
            | tracking|flight|iso|rfc|build|request|returns?|limit|\w*tag|serial|(?<!my[ ])phone|call|rang|hash|commit
            | (?<!apple[ ])(?<!my[ ])id(?![ ]n)|branch|host|server|database|db|user|username|named?|called|ssid|network
            | balance|price|bill|fee|(?:public|cache|primary)[ ]key|fingerprint
          )(?:[ ]?(?:code|number|no))?(?:[ ]is|[ ]was)?[ :=\#"'`]{1,4}$""",
    re.VERBOSE,
)
ENTERED = re.compile(r"\b(?:(?:typ|put|key|punch|tap)\w{0,4} in|(?:press|dial)\w{0,4}) $")
# Digits in groups, or a word with a digit or a symbol in it.
VALUE = re.compile(
    r"(?<![\w!@#$%^&*+.~\\-])"
    r"(?:(?<!\d/)[#*]?\d+(?:[ .-]\d+(?![\d/])){0,11}[#*]?(?![\w!@$%^&+/-])"
    r"|[A-Za-z_.-]*+[\d!@#$%^&*+][\w!@#$%^&*+.~-]*)",
    re.ASCII,
)
DIGIT_OR_SYMBOL = re.compile(r"[0-9!@#$%^&*+]")  # every value has one, and it is ten times quicker to look for
PART_OF_MORE = re.compile(r"[\[=\\]|\((?![\d.]+:)|/\w|[:,]\d\d\d?\b|[À-ɏ]")
CODE = re.compile(r"[#*]?\d{4,8}[#*]?|\d\d?(?:[ -]\d\d?){2,5}|\d{3,4}(?: \d{3,4})+|\d+[AB]\d+|[A-Z]\d{4}[A-Z]")
NUMBER = re.compile(r"(?=(?:\D*\d){5})[A-Z\d][A-Z\d .-]{6,40}")
RECOVERY_CODE = re.compile(r"(?=.*\d[a-z])[a-z\d]{4,10}(?:-[a-z\d]{4,5})*", re.IGNORECASE)
MIXED = re.compile(r"(?=.*[G-Zg-z])(?=.*[a-z].*[a-z]|(?:.*?\d[A-Z]){2})(?=.*(?:\d|\w[!@#$%&*]\w)).{6,64}")
KEY = re.compile(r"(?=.*\d)(?=(?>.*?(?:\d[A-Za-z]|[A-Z]{2}[a-z])){3})[\w.+-]{16,200}")
# Both cases, a digit and a symbol within one word need no cue.
UNMISTAKABLE = re.compile(r"(?=.*\d)(?=.*[A-Z])(?=.*[a-z]{2})(?!.+![A-Z]+\d)(?=.{9})[^\W_]+[!#$%&@][\w!#$&*@]*")
NAME_WITH_NUMBER = re.compile(
    r"""(?:windows|win|office|microsoft|iphone|ipad|ios|android|pixel|galaxy|macos|ubuntu|debian|fedora|centos|python
          |java|node|angular|postgres\w*?|mysql|oracle|keepass\w*?|nginx|server|user|host|client|version|step|error|line
          |issue|room|pass(?:word)?|pwd?|input|field|button|label|text\w*|form|item|value|key)\d\d?\w{0,4}
      | \w*(?:2fa|auth[02]|base64|sha\d+|md5|utf8|i18n|argon2|kdf2|x509|int\d\d|win32|log4j)\w* | \w+(?:_[a-z]+){2,}
      | (?-i:[a-z]+2[a-z]+|[A-Z\d]{2,}-[A-Za-z-]+|\w+(?:I[Dd]|5G)) | \d+-?[a-z-]+ | .*\.[a-z]{1,5} | [\d.]+[a-z]{1,4}
      | [-@.&*%].* | .*@[\d.]+ | (?:office|microsoft|windows|server)\d+""",
    re.VERBOSE | re.IGNORECASE,
)
REACH_BACK, REACH_AHEAD = 100, 50


def find_near_cues(text: str, previous: str) -> Iterator[Span]:
    """Yield the secrets. The end of the previous text counts too, if it asks or this is a short reply."""
    if not DIGIT_OR_SYMBOL.search(text):
        return
    is_reply = previous.endswith("?") or (previous and len(text) <= REACH_AHEAD)
    question = previous[-REACH_BACK:].rstrip("?.: ") + ": " if is_reply else ""
    for match in VALUE.finditer(text):
        value = match[0].rstrip(".*")
        start, end = match.start(), match.start() + len(value)
        if not 3 <= len(value) <= 200 or PART_OF_MORE.match(text, end) or not is_literal(value.strip("#*")):
            continue
        before = (question + text[max(0, start - REACH_BACK) : start])[-REACH_BACK:].lower().replace("_", " ")
        after = SENTENCE_END.split(text[end : end + REACH_AHEAD], maxsplit=1)[0].lower()
        is_number = _is_secret_number(value, before, after) and not is_quantity(text, start, end)
        if (is_number or _is_secret_word(value, before, after)) and not _has_other_role(before):
            yield start, end


def _has_other_role(before: str) -> bool:
    is_in_path = re.search(r"/\S*/\S*$", before)
    return bool(is_in_path or (OTHER_ROLE.search(before[-30:]) and not ENTERED.search(before)))


def _is_secret_word(value: str, before: str, after: str) -> bool:
    if RECOVERY_CODE.fullmatch(value) and RECOVERY_CUE.search(before):
        return True
    if KEY.fullmatch(value) and KEY_CUE.search(f"{before} {after}"):
        return not COMPOUND.fullmatch(value)
    if not MIXED.fullmatch(value) or NAME_WITH_NUMBER.fullmatch(value) or COMPOUND.fullmatch(value):
        return False
    if re.search(r"\b(?:log ?in|wi-?fi|account|as)(?: is|:)? $", before) and re.match(r" ?/|,? (?:and|but|p)", after):
        return False  # the account's name, which the password follows
    in_address = "@" in value and re.search(r"[a-z][:/]$", before)
    cue = PASSWORD_CUE.search(f"{before} {after}") or ACCESS_CUE.search(before)
    return bool(cue or in_address or UNMISTAKABLE.fullmatch(value))


def _is_secret_number(value: str, before: str, after: str) -> bool:
    if value.isdigit() and len(value) <= 4 and AFTER_CARD.search(before):
        return not YEAR.fullmatch(value)
    is_code, is_long = CODE.fullmatch(value), NUMBER.fullmatch(value)
    is_round = DATE_OR_AMOUNT.fullmatch(value) or re.fullmatch(r"\d{2,4}00", value)
    if not (is_code or is_long) or (is_round and not (ENTERED.search(before) and LOCK.search(f"{before} {after}"))):
        return False
    # Numbers are common, so only their own sentence counts, or the one before if they begin theirs.
    before = SENTENCE_END.split(before.rstrip())[-1] + before[len(before.rstrip()) :]
    near = f"{before} {after}"
    if is_long and (LABEL.search(before[-60:]) or NUMBER_CUE.search(before[-40:])):
        return True
    is_setting = re.search(r"\s-p $|(?<!pin)(?<!code)=\W?$", before)
    if not is_code or is_setting or ("pin" in near and is_other_pin(near)):
        return False
    if YEAR.fullmatch(value):
        return before.endswith(("locks with ", "opens with "))
    lock, code = LOCK.search(near), CODE_WORD.search(before) or CODE_WORD.search(after)
    opens = (lock and (code or "#" in value or OPENING.search(near))) or ((lock or code) and STATED.search(before))
    return bool(CODE_CUE.search(near) or (opens and not OTHER_CODE.search(near)))
