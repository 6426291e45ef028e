"""mem0 stores a history and searches it. Run by the Python of mem0's own environment, so it imports nothing of Lumen.

python peer.py HISTORY QUESTIONS FOLDER MODEL
"""

import json
import os
import statistics
import sys
import time
from importlib.metadata import version
from pathlib import Path


def main() -> None:
    history, questions, folder, model = sys.argv[1:]
    os.environ.update(MEM0_TELEMETRY="False", MEM0_DIR=folder)
    from mem0 import Memory

    store = {"path": f"{folder}/qdrant", "on_disk": True, "embedding_model_dims": 384}
    memory = Memory.from_config(
        {
            "embedder": {"provider": "huggingface", "config": {"model": model}},
            "vector_store": {"provider": "qdrant", "config": store},
            "llm": {"provider": "openai", "config": {"api_key": "never called"}},
            "history_db_path": f"{folder}/history.db",
        }
    )
    with Path(history).open(encoding="utf-8") as lines:  # `splitlines` would also cut at a U+2028 within a message
        conversations = [json.loads(line)["messages"] for line in lines if line.strip()]
    started, stored = time.perf_counter(), 0
    for conversation in conversations:
        messages = [{"role": each["role"], "content": each["content"]} for each in conversation]
        stored += len(memory.add(messages, user_id="user", infer=False)["results"])
    seconds, searches = time.perf_counter() - started, []
    for question in json.loads(Path(questions).read_text(encoding="utf-8")):
        started = time.perf_counter()
        memory.search(question, top_k=10, filters={"user_id": "user"})
        searches.append(time.perf_counter() - started)
    figures = {"version": version("mem0ai"), "messages": stored, "seconds": seconds}
    print(json.dumps(figures | {"search_seconds": statistics.median(searches)}))


if __name__ == "__main__":
    main()
