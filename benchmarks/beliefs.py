"""How the belief engine's costs grow from 10,000 to 100,000 beliefs, and what deep graphs cost.

python -m benchmarks.beliefs
"""

import argparse
import gc
import random
import time
from collections.abc import Callable
from datetime import datetime

from lumen_pipeline.belief_store import ScratchStore

NOW = datetime(2026, 6, 1)
TRAITS = ("profitable", "reliable", "growing", "expensive", "popular", "secure", "stable", "documented")
QUERIES = 2000


def invent(size: int) -> str:
    """A quarter as many records, and an entity for every 20 beliefs. 60% cite records, 30% both, 10% beliefs.

    One in ten of the record citations goes to `r0`, so the reach of its impact grows with the store.
    """
    chance, records, entities = random.Random(5), size // 4, size // 20
    lines = [f"frame f{n}\n  decay: exponential halflife: 365d" for n in range(4)]
    lines += [f"entity firm{n}" for n in range(entities)]
    lines += [
        f'record r{n} in f{n % 4}\n  "Report {n} on firm{n % entities}."\n  at: 2026-01-01' for n in range(records)
    ]
    for n in range(size):
        kind = chance.random() if n else 0.0
        cited = [f"r{chance.randrange(records) if chance.random() > 0.1 else 0}" for _ in range(2) if kind < 0.9]
        cited += [f"b{chance.randrange(n)}" for _ in range(chance.randint(1, 2)) if kind >= 0.6]
        denial = "not " if chance.random() < 0.1 else ""
        content = f"firm{chance.randrange(entities)} is {denial}{chance.choice(TRAITS)}."
        confidence = f"{chance.uniform(0.3, 0.95):.2f}"
        lines.append(f'believe b{n} in f{n % 4}\n  "{content}"\n  confidence: {confidence}\n  at: 2026-05-01')
        lines.append(f"  from: {', '.join(cited)}")
    return "\n".join(lines)


def layered(width: int, depth: int) -> str:
    """Every belief cites the whole layer below it."""
    lines, below = ["record root in reasoning"], "root"
    for level in range(depth):
        names = [f"n{level}-{n}" for n in range(width)]
        lines += [f"believe {name} in reasoning\n  confidence: 0.9\n  from: {below}" for name in names]
        below = ", ".join(names)
    return "\n".join(lines)


def loaded(text: str) -> ScratchStore:
    store = ScratchStore(clock=lambda: NOW)
    store.declare(text)
    return store


def seconds(work: Callable[[], object]) -> float:
    gc.collect()
    started = time.process_time()
    work()
    return time.process_time() - started


def operations(size: int) -> dict[str, Callable[[], object]]:
    text = invent(size)
    store = loaded(text)
    names = [f"b{n}" for n in random.Random(1).sample(range(size), QUERIES)]
    print(f"{size:,} beliefs: impact reaches {len(store.impact('r0').effects):,}; {len(store.conflicts()):,} conflicts")

    def cold_conflicts() -> object:
        store.graph.put([])  # drops the index of entities
        return store.conflicts()

    return {
        "load": lambda: loaded(text),
        "list": store.beliefs,
        f"query, {QUERIES:,} times": lambda: [store.query(name) for name in names],
        "impact": lambda: store.impact("r0"),
        "fragility": store.fragility,
        "conflict": cold_conflicts,
    }


def deep(label: str, width: int, depth: int) -> None:
    store, top = loaded(layered(width, depth)), f"n{depth - 1}-0"
    work: dict[str, Callable[[], object]] = {
        "impact": lambda: store.impact("root"),
        "provenance": lambda: store.provenance(top),
        "counterfactual": lambda: store.counterfactual(top, "root"),
        "contract": lambda: store.contract("root"),
    }
    print(f"{label}, {depth:,} deep: " + ", ".join(f"{name} {seconds(each):.2f} s" for name, each in work.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=10_000, help="the smaller size; the larger is ten times it")
    parser.add_argument("--repeats", type=int, default=3, help="the least CPU time of so many is reported")
    options = parser.parse_args()
    small, large = operations(options.size), operations(options.size * 10)
    print(f"| | {options.size:,} | {options.size * 10:,} | Growth |\n|---|--:|--:|--:|")
    for name in small:
        rounds = [(seconds(small[name]), seconds(large[name])) for _ in range(options.repeats)]
        less, more = (min(times) for times in zip(*rounds, strict=True))
        print(f"| {name} | {less:.3f} s | {more:.3f} s | {more / less:.1f} |", flush=True)
    deep("A chain", 1, 10_000)
    deep("A lattice of diamonds", 2, 5_000)


if __name__ == "__main__":
    main()
