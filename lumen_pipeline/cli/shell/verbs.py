"""Every verb with its usage. Nothing slow is imported, since `lumen --help` reads this."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Verb:
    name: str
    usage: str
    help: str
    scope: Literal["reads", "changes", "shell"] = "reads"

    def __str__(self) -> str:
        return f"{self.name} {self.usage}".strip()


VERBS = {
    verb.name: verb
    for verb in (
        Verb("list", "", "List the beliefs that are held, surest first."),
        Verb("query", "ID", "Show one belief or record with its confidence now."),
        Verb("find", "CONDITION", "List the beliefs that meet a condition: confidence > 0.5 AND frame = plan."),
        Verb("search", "WORDS", "Find beliefs and records by keywords."),
        Verb("entity", "[NAME]", "Show what is known about someone or something, or list the entities."),
        Verb("explain", "BELIEF", "Say why a belief is held, and how surely."),
        Verb("bio", "BELIEF [THRESHOLD]", "Tell a belief's life: its confidence over time and its changes."),
        Verb("provenance", "BELIEF", "Trace a belief to the records that it rests on."),
        Verb("health", "[BELIEF]", "Score a belief, or the store, from 0 to 100."),
        Verb("sensitivity", "BELIEF", "Show how much each piece of evidence matters."),
        Verb("fragility", "[N]", "List the beliefs that lose most with one source."),
        Verb("impact", "ID", "Show what breaks if a record, message, conversation or belief is wrong."),
        Verb("contraction", "ID", "List the beliefs that `contract` would remove."),
        Verb("counterfactual", "BELIEF SOURCE", "Show where a belief would stand without one ancestor."),
        Verb("conflict", "", "List the pairs of beliefs that seem to disagree."),
        Verb("validate", "", "Check the store for missing sources and other faults."),
        Verb("calibrate", "", "List the beliefs whose confidence needs a look."),
        Verb("summary", "", "Count the beliefs by state and frame."),
        Verb("timeline", "", "List records and beliefs, oldest first."),
        Verb("snapshot", "DATE [VERB ...]", "Run a verb on the store as it stood at a date."),
        Verb("run", "[QUERY | BELIEF SELECT [since DATE] [where CONDITION]]", "Run a query, or list the named ones."),
        Verb("bridges", "[FROM TO]", "List the bridges, or the way from one frame to another with its loss."),
        Verb("export", "[md|json|lm] [PATH]", "Write the store as Markdown, JSON or .lm."),
        Verb("dot", "[all] [PATH]", "Write the derivation graph for Graphviz."),
        Verb("load", "FILE.lm", "Add all that a file declares, or nothing.", "changes"),
        Verb("assert", 'ID [in FRAME] "CONTENT"', "Add a record.", "changes"),
        Verb("believe", 'ID [in FRAME] CONFIDENCE "CONTENT" [from ID, ...]', "Add a belief.", "changes"),
        Verb(
            "revise",
            'ID [CONFIDENCE] ["CONTENT"] [from ID, ...]',
            "Reword a record, or assert a belief again.",
            "changes",
        ),
        Verb(
            "retract",
            "ID [REASON]",
            "Withdraw a record, message or conversation; what rests on it turns suspect.",
            "changes",
        ),
        Verb("contract", "ID [REASON]", "Retract, and remove the beliefs that rest on nothing else.", "changes"),
        Verb("reinstate", "ID", "Take back a retraction or a dispute.", "changes"),
        Verb("recover", "ID", "Bring back a contracted belief, or all that fell with a record.", "changes"),
        Verb("confirm", "BELIEF", "Vouch for a belief.", "shell"),
        Verb("dispute", "BELIEF [REASON]", "Say that a belief is wrong.", "shell"),
        Verb("correct", 'BELIEF "CONTENT"', "Put your own words in the place of a wrong belief.", "shell"),
        Verb("undo", "[DECISION]", "Take back the last change, or the one named.", "shell"),
        Verb("advance", "DURATION|reset", "Move the clock on, as in 30d, 6mo or 1y.", "shell"),
        Verb("help", "[VERB]", "List the verbs.", "shell"),
        Verb("exit", "", "Leave the shell.", "shell"),
    )
}
# Each is replaced by its words before the line is parsed.
SYNONYMS = {
    "cf": "counterfactual",
    "conflicts": "conflict",
    "contracted": "find state = contracted",
    "entities": "entity",
    "queries": "run",
    "quit": "exit",
    "save": "export lm",
    "stats": "summary",
}
