"""Secrets that give themselves away by their form."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise

from lumen_pipeline.sources.secrets.values import PLACEHOLDER, Span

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
STAND_INS = {"pass", "password", "pwd", "secret"}
# What is named as one of these opens nothing, however random it looks.
IDENTIFIER = re.compile(
    r"(?:(?<!session )(?<!session_)(?<![a-z])id|(?<!session)(?-i:Id)|address|hash|checksum|fingerprint|public[ _]?key)"
    r"(?: is| was)?\W{1,5}$",
    re.IGNORECASE,
)


def find(text: str) -> Iterator[Span]:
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
    for match in IN_URL.finditer(text) if "/" in text or "=" in text else ():
        if match.lastindex and not PLACEHOLDER.fullmatch(value := match[match.lastindex]) and value not in STAND_INS:
            yield match.span(match.lastindex)


def find_prefixed(text: str) -> Iterator[Span]:
    """Only the keys that bear a vendor's mark, for text in which a random string is an id."""
    for word in LONG_WORD.finditer(text):
        if word[0].islower() and "_" not in word[0]:  # spares most paths the loading of detect-secrets
            yield from (match.span() for match in PREFIXED.finditer(text, *word.span()))
        else:
            yield from _vendor_keys(word)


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
    """Generated keys hop between digits and cases. Names and paths do not, and hashes have a single case."""
    kinds = ["0" if character.isdigit() else "A" if character.isupper() else "a" for character in run]
    hops = sum(one != other for one, other in pairwise(kinds))
    return min(map(kinds.count, "0A")) >= 3 and bool(re.search("[a-z]", run)) and hops >= 0.48 * len(run)
