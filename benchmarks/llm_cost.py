"""Count what `lumen run --llm anthropic` asks on LoCoMo, through the real SDK against a loopback server.

The server extracts the observations that come with LoCoMo, so later stages get a true load. A JSON line for each chat.
"""

import argparse
import io
import json
import os
import tempfile
from collections import defaultdict
from contextlib import redirect_stdout, suppress
from functools import partial
from pathlib import Path

from tokenizers import Tokenizer

from benchmarks.inputs import read_lines
from benchmarks.loopback import Json, Provider, serving
from benchmarks.scripted import Scripted, proposal
from lumen_pipeline import cli
from lumen_pipeline.query import Memory
from lumen_pipeline.store.home import Home

TOKENISER = "HuggingFaceTB/SmolLM2-135M-Instruct"  # Claude's is not public. History and requests are counted alike.
BY_TASK = """
SELECT task, count(*) AS calls, sum(items)::INT AS items,
    sum(input_tokens)::INT AS input, sum(output_tokens)::INT AS output
FROM llm_usage GROUP BY task ORDER BY min(called_at)
"""


def measure(chat: Path, home: Home, tokeniser: Tokenizer) -> Json:
    said = {
        turn["id"]: turn["content"] for session in read_lines(chat / "history.jsonl") for turn in session["messages"]
    }
    observed = defaultdict(list)
    for row in read_lines(chat / "observations.jsonl"):
        text = " ".join(said[row["message"]].split())
        observed[text].append(proposal(text, row["statement"]))
    model = Scripted()
    model.scripts["claims"] = lambda line: {"claims": observed[" ".join(line["text"].split())], "confirmation": ""}

    with serving(Provider(model, lambda text: len(tokeniser.encode(text)))) as provider:
        home.edit_settings(lambda document: document.update(llm={"anthropic": {"base_url": provider.url}}))
        run = partial(_run, chat / "history.jsonl", "--home", home.root, "--llm", "anthropic", "--as-of", "2024-02-01")
        estimate, used = run("--dry-run"), run()["llm"]
        calls = len(provider.requests)
        run()
        return {
            "messages": len(said),
            "calls": calls,
            "calls_per_10_messages": round(10 * calls / len(said), 2),
            "input_over_history": round(used["input_tokens"] / sum(map(provider.count, said.values())), 2),
            "calls_on_rerun": len(provider.requests) - calls,
            "cost": round(used["cost"], 2),
            "estimated_over_actual": {name: round(estimate[name] / used[name], 2) for name in estimate.keys() & used},
            "tasks": list(Memory(home).sql(BY_TASK)),
        }


def _run(*arguments: object) -> Json:
    """In this process, so that the clustering is compiled once."""
    with redirect_stdout(io.StringIO()) as output, suppress(SystemExit):
        cli.main(["run", "--json", *map(str, arguments)])
    return dict(json.loads(output.getvalue()))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.llm_cost", description=__doc__)
    parser.add_argument("chats", nargs="+", type=Path, help="folders with history.jsonl and observations.jsonl")
    chats, tokeniser = parser.parse_args().chats, Tokenizer.from_pretrained(TOKENISER)
    os.environ["ANTHROPIC_API_KEY"] = "loopback"
    for chat in chats:
        with tempfile.TemporaryDirectory() as scratch:
            print(json.dumps({"chat": chat.name, **measure(chat, Home(Path(scratch)), tokeniser)}), flush=True)


if __name__ == "__main__":
    main()
