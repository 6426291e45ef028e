"""The wording of goals: the phrases that state one, what tells it from an errand, and when two are the same."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from lumen_pipeline.language.markers import NUMBER, numbers
from lumen_pipeline.language.periods import without_deadlines
from lumen_pipeline.language.words import content_words, stem

# named: called a goal, or as good as. wish: a goal only with a horizon or a life's concern. intent: only with a
# horizon. musing: a thing that one ought to do, which Lumen may propose if it keeps coming up.
Force = Literal["named", "wish", "intent", "musing"]


@dataclass(frozen=True, slots=True)
class Cue:
    """A phrase that introduces a goal."""

    pattern: re.Pattern[str]
    force: Force
    opening: str
    """Put before the words after the cue, to make them a command. It may refer to the pattern's groups."""


def _cue(force: Force, pattern: str, opening: str = "") -> Cue:
    return Cue(re.compile(pattern, re.IGNORECASE), force, opening)


_SO = (
    r"(?:(?:really|also|still|just|now|currently|actually|finally|ultimately|eventually|seriously|definitely|so"
    r"|absolutely|desperately|genuinely|honestly|fully|very much|slowly|do|both) )*"
)
_I = rf"\b(?:I|we) {_SO}"
# The subject carries over to a second verb: "we rent a flat and want to".
_I_AND = rf"^(?:I|we) (?:(?!\b(?:they|who|you|that)\b)[^,;])+? and {_SO}"
# People leave "I am" out at the start of a sentence.
_AM = rf"(?:\b(?:I'?m|I am|we're|we are|I'?ve been|we've been|(?:I|we) have been) |^(?:been )?){_SO}"
_HAVE = rf"\b(?:I'?ve|we've|I have|we have|I|we) {_SO}"
_KIND = r"(?:goal|aim|objective|ambition|dream|mission|resolution|aspiration)"
_WHICH = (
    r"(?:(?:main|big|biggest|ultimate|long[- ]term|short[- ]term|overall|primary|personal|career|life|lifelong|new"
    r"|next|current|real|only|top|other|first|second|end|fitness|savings|financial|year'?s|number one|20\d\d) )*"
)
_ASIDE = r"(?P<aside>,? (?:for|this|next|right|now|in|at|as|over|by|these|ultimately|really)\b[\w' ]{0,30}?,?)?"
_IS = rf"(?: is| are| remains|'s| has always been|:) {_SO}"
_PLEASE = r"(?:\bhelp (?:me|us) (?:to )?|\b(?:I|we)(?: want| need|'d like| would like) (?:you )?to "
_PLEASE += r"|\b(?:please|(?:can|could|will|would) (?:you|u)) |^)"

CUES = (
    _cue("named", rf"(?:\b(?:my|our) |^){_WHICH}{_KIND}s?{_ASIDE}{_IS}(?:to )?"),
    # Any word may say which goal it is, but then it can be a project's or a match's, so it needs a horizon.
    _cue("wish", rf"(?:\b(?:my|our) |^(?!the |his |her |its |their |your ))\w+ {_KIND}{_ASIDE}{_IS}(?:to )?"),
    _cue(
        "named", rf"\b(?:my|our) {_WHICH}(?:target|priority|focus) (?:for )?(?:this|next) (?:year|quarter){_IS}(?:to )?"
    ),
    _cue(
        "named",
        rf"\b(?:it'?s|it is|it has (?:always |long )?been|it's (?:always )?been) (?:my|our) {_WHICH}{_KIND} to ",
    ),
    _cue(
        "named", rf"{_HAVE}(?:set (?:myself|ourselves)|set|have|got) (?:a|the) {_WHICH}(?:{_KIND}|challenge)(?: to|:) "
    ),
    _cue("named", rf"{_HAVE}set (?:myself |ourselves )?(?:a|the) {_WHICH}(?:{_KIND}|target|challenge) of "),
    _cue("named", rf"{_HAVE}(?:resolved|vowed|pledged|made it (?:my|our) {_KIND}|challenged myself) to "),
    _cue("named", rf"{_HAVE}promised (?:myself|ourselves) (?:that )?(?:to|(?:I|we)(?:'d|'ll| would| will)) "),
    _cue("named", rf"{_AM}(?:determined|committed|on a mission|striving) to "),
    _cue("named", rf"{_I}(?:aspire to|dream of) "),
    _cue("named", rf"\bthis is the year (?:that )?{_I}"),
    _cue("named", rf"{_PLEASE}(?:hold|keep) me (?:accountable|honest|on track) (?:for|to|on|with|about) ", "keep up "),
    _cue(
        "named",
        rf"{_PLEASE}(?:keep track of|keep tabs on|keep an eye on|track|monitor|keep a log of) "
        r"(?=my |our |how (?:much|many|often) |what (?:I|we) )",
        "keep track of ",
    ),
    _cue("named", r"\bhelp (?:me|us) (?:to )?(?:keep track of|keep tabs on|monitor) ", "keep track of "),
    _cue(
        "named", rf"{_AM}sav(?:ing up|ing(?: money)?) (for|to buy|towards?) (?=an? |my |our |the |retire)", r"save \1 "
    ),
    _cue("named", rf"{_AM}(train|study|revis)ing for (?=an? |my |our |the )", r"\1ing for "),
    _cue("named", rf"{_AM}(?:working|building up) towards? ", "work towards "),
    _cue("wish", rf"(?:\b(?:my|our|the) |^){_WHICH}(?:plan|target|hope|intention|{_KIND}){_ASIDE}{_IS}to "),
    _cue("wish", rf"(?:{_I}|{_I_AND})(?:(?:want|hope|plan|aim|intend|mean) to|wanna) "),
    _cue("wish", rf"\b(?:I|we)(?:'d| would) {_SO}(?:like|love) to "),
    _cue("wish", rf"{_AM}(?:hoping|planning|aiming|trying|looking|working(?: hard)?|wanting) to "),
    _cue("wish", rf"{_AM}(?:planning on|aiming (?:for|at)|working on(?= \w+ing )) "),
    _cue("wish", rf"{_HAVE}decided to "),
    _cue("intent", rf"{_AM}(?:going to|gonna) |{_I}(?:need to|have to|must) |{_HAVE}got to "),
    _cue("musing", rf"{_I}(?:should|ought to|keep meaning to) {_SO}|{_AM}meaning to "),
    _cue("musing", rf"{_AM}(?:thinking (?:of|about)|considering|toying with) (?=\w+ing )"),
)
# "Getting fit is my main goal."
NAMED_AFTER = re.compile(rf"^(?P<aim>\w+ing .{{3,120}}?) is (?:my|our) {_WHICH}{_KIND}\b", re.IGNORECASE)
# A quick test, which every cue passes and most messages fail.
HINT = re.compile(
    r"\b(?:goal|aim|objective|ambition|dream|mission|resol|aspir|target|priorit|focus|challeng|vowed|pledged|promised"
    r"|determined|committed|striving|the year|accountable|honest|track|tabs|an eye|monitor|a log|saving|training"
    r"|studying|revising|working|building up|plan|hop[ei]|inten|want|wanna|mean|like to|love to|trying|looking to"
    r"|decided|going to|gonna|need to|have to|must|got to|should|ought|thinking|considering|toying)",
    re.IGNORECASE,
)

HORIZON = re.compile(
    r"\b(?:eventually|ultimately|some ?day|one day|long[- ]term|in the long run|for good|once and for all)\b",
    re.IGNORECASE,
)
HABIT = re.compile(
    r"\b(?:daily|weekly|monthly|regularly|more often|(?:every|each|per) (?:other )?(?:day|morning|evening|night|week"
    r"|weekend|fortnight|month)|(?:times|once|twice|days|nights|steps|minutes|hours|words"
    r"|pages) a (?:day|week|month))\b",
    re.IGNORECASE,
)
# What takes months, whoever says it. It is matched at the start of an aim.
LIFE = re.compile(
    r"(?:become (?:an?|more|less|fluent|debt|financially)|get (?:better at|good at|fit|in shape|into shape|sober"
    r"|healthy|healthier|promoted|certified|qualified|pregnant|out of debt|back into \w+ing)|be(?: \w+)?[ -]free\b"
    r"|(?:quit|give up|stop) (?:smok|vap|drink|gambl|procrastinat)|(?:quit|give up|cut (?:down|back) on|cut out) "
    r"(?:alcohol|sugar|caffeine|coffee|cigarettes|meat|booze|my job)|(?:lose|gain|put on) (?:\w+ )?(?:weight|kg|kilos"
    r"|pounds|lbs|stone|muscle)|lose \d+ ?(?:kg|lb)|pay (?:off|down)|save (?:up|for|[£$€]"
    r"|\d[\d,]{2,})|retire(?! (?:the|our|an?)\b)"
    r"|emigrate|move abroad|graduate|qualify as|(?:change|switch) careers?|learn (?:to (?:play|speak|drive|swim|code)"
    r"|(?:the )?(?:piano|guitar|violin|drums)|(?-i:[A-Z][a-z]+(?:ish|ese|an|ch|ic))\b)"
    r"|(?:start|open|launch|build|grow|expand|run) (?:my|our|an?) (?:own )?(?:\w+ ){0,2}(?:business|company|practice"
    r"|shop|store|studio|restaurant|caf[eé]|charity|family|career|brand|habit)\b(?= *$| (?:in|for|with|of|by|and)\b)"
    r"|buy (?:an?|my|our) (?:first |own )?(?:house|home|flat|apartment)\b|(?:run|finish|complete) (?:an?|my|the) "
    r"(?:[\w-]+ ){0,2}(?:marathon|triathlon|ultra|10k|5k|degree|phd|thesis|dissertation|novel)\b"
    r"|(?:write|publish) (?:an?|my) (?:first )?(?:book|novel|memoir)\b(?! review| report)"
    r"|pass (?:my|the) (?:[\w-]+ ){0,2}(?:exams?|finals|driving test)\b)",
    re.IGNORECASE,
)
# What is wanted from this very conversation, or within the day.
ERRAND = re.compile(
    r"\b(?:here|below|above|today|tonight|tomorrow|you|your|(?:this|these)(?! (?:year|quarter|month|term|semester"
    r"|season|spring|summer|autumn|fall|winter)\b)|function|method|variable|regex|query|script|file|folder|column"
    r"|array|string|paragraph|sentence|slide|button|error|parcel|package|order)\b|\0|\w\(|\w_\w",
    re.IGNORECASE,
)
SMALL_VERB = re.compile(
    r"(?:know|ask|see|say|tell|thank|mention|hear|check|understand|find (?:out|the)|(?:figure"
    r"|work) out|keep (?:on|going|\w+ing)|make sure|be (?:clear|sure|honest)"
    r"|book|send|show|print|display|convert|parse|return|sort|filter|list|plot|compare|calculate|schedule|cancel"
    r"|remind|decide|choose|like|be glad|have \w+ed|talk about|discuss|explain|be (?:in|at|on|away"
    r"|off|out|there|back)|not|never|no)\b",
    re.IGNORECASE,
)


# Verbs that say only that someone is on the way to something.
PURSUIT = re.compile(r"(?:(?:train|study|revise|save|aim) (?:for|to buy|towards?)|work towards) ", re.IGNORECASE)
TRACKING = "Keep track of "
LIKE_VERBS = (
    ("start", "open", "launch", "set up"),
    ("quit", "stop", "give up"),
    ("finish", "complete", "submit"),
    ("reach", "hit"),
    ("grow", "expand"),
    ("pay off", "clear"),
)
FILLERS = frozenset(["own", "whole", "finally", "really", "first", "new", "properly", "actually", "last"])


def terms(words: str) -> frozenset[str]:
    """Return the stems of the content words, without those of dates."""
    return frozenset(stem(word) for word in content_words(undated(words)) if word not in FILLERS)


def amounts(statement: str) -> set[float]:
    """Return the numbers that are not part of a date."""
    return numbers(undated(statement))


@lru_cache(maxsize=4096)
def verb_and_object(statement: str) -> tuple[str, frozenset[str]]:
    """Return a goal's verb and the stems of its object.

    The verb is empty after "train for" and the like, and is the first of its synonyms if it has any.
    """
    text = statement.lower()
    if pursuit := PURSUIT.match(text):
        return "", terms(text[pursuit.end() :])
    if text.startswith(TRACKING.lower()):
        return "track", terms(text[len(TRACKING) :])
    for verbs in LIKE_VERBS:
        for verb in verbs:
            if text.startswith(f"{verb} "):
                return verbs[0], terms(text[len(verb) :])
    verb, _, rest = text.partition(" ")
    return verb, terms(rest)


def is_same_goal(first: str, second: str) -> bool:
    """Return True for the same action on the same thing: "buy a van" is not "sell the van".

    A different number only moves the target.
    """
    (verb, things), (other_verb, others) = (verb_and_object(NUMBER.sub("", undated(each))) for each in (first, second))
    if verb != other_verb and ((verb and other_verb) or "track" in (verb, other_verb)):
        return False
    fewer, more = sorted((things, others), key=len)
    return (fewer == more and verb == other_verb) or (bool(fewer) and fewer <= more and len(more) <= 3 * len(fewer))


@lru_cache(maxsize=4096)
def undated(words: str) -> str:
    """Remove deadlines and words such as "eventually"."""
    return HORIZON.sub("", without_deadlines(words))
