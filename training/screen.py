"""Train the screen on the tagger's labels, and measure what it passes over in the held-out conversations."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from torch import Tensor
from torch.nn import functional

from lumen_pipeline.claims.third_person import speaks_of_self
from lumen_pipeline.models.recurrent import ScreenNetwork
from lumen_pipeline.models.runtime import padded
from lumen_pipeline.models.screen import is_plain, read
from lumen_pipeline.models.tagger import OUTSIDE, VOICES, network_inputs
from lumen_pipeline.models.weights import Weights
from training.augmentation import handed_over, mixed, retyped
from training.conversations import Example, examples_of, read_conversations
from training.fitting import fit, save
from training.markup import Conversation
from training.tagger import IGNORED, LONG_PASSAGE, Labelled, label, sample_conversations

THRESHOLDS = {"fact": 0.05, "personal_fact": 0.01, "own": 0.5, "voice": 0.2}
PASTED_ANSWERS, MIXED_INTO_LONG = 400, 500
ANSWER_CHARACTERS, LONG_TASK = 350, 900
PASSAGE_WEIGHT = 10  # of the loss on a passage's likeliest word, which is the one that decides


def train_screen(weights: Weights, public: Path, epochs: int = 5) -> None:
    """Train from scratch, which takes a few minutes."""
    network = ScreenNetwork(len(VOICES))
    train, held_out = (read_conversations(public, held_out=each) for each in (False, True))
    tests = {folder: _user_examples(held_out[folder]) for folder in ("public", "chats")}

    def report() -> None:
        figures = {folder: _measure(network, examples) for folder, examples in tests.items()}
        print(figures, flush=True)
        save(weights, network, {"thresholds": THRESHOLDS, "held_out": figures})

    rows = [_sample(train) for _ in range(epochs)]
    fit({network: 3e-3}, rows, lambda row: len(row.tokenised.words), lambda some: _loss(network, some), report, 1500)


def _user_examples(conversations: Sequence[Conversation]) -> list[Example]:
    return [example for each in conversations for example in examples_of(each) if example.passage.role == "user"]


def _sample(folders: Mapping[str, Sequence[Conversation]]) -> list[Labelled]:
    """Return the tagger's sample with more of what fills real chats: pasted text, and long tasks around one fact."""
    turns = [turn for each in (*folders["public"], *folders["chats"]) for turn in each.turns]
    answers = [turn.text[:ANSWER_CHARACTERS] for turn in turns if turn.role == "assistant"]
    pastable = [text for text in answers if len(text) == ANSWER_CHARACTERS and not set(text) & set("@+{}[]<>")]
    own = [turn for turn in turns if turn.role == "user" and turn.spans and turn.voices and len(turn.text) < 250]
    more = handed_over(pastable, PASTED_ANSWERS) + mixed(own, folders["public"], MIXED_INTO_LONG, LONG_TASK)
    conversations = [*sample_conversations(folders), *more]
    return [label(each) for each in _user_examples([*map(retyped, conversations)])]


def _loss(network: ScreenNetwork, rows: Sequence[Labelled]) -> Tensor:
    logits = network(*network_inputs([row.tokenised for row in rows]))
    segment, name, voice = (padded([r.labels[each] for r in rows], IGNORED)[0] for each in ("segment", "name", "voice"))
    is_text, facts = segment != IGNORED, logits[..., 0]
    marked = is_text & ((segment > OUTSIDE) | (name == 1))
    by_word = functional.binary_cross_entropy_with_logits(facts, marked.float(), reduction="none") * is_text
    by_word += functional.cross_entropy(logits[..., 1:].transpose(1, 2), voice, reduction="none")
    likeliest = facts.masked_fill(~is_text, -30).amax(1)
    by_passage = functional.binary_cross_entropy_with_logits(likeliest, marked.any(1).float(), reduction="none")
    return (by_word.sum(1) * (LONG_PASSAGE / is_text.sum(1)).clamp(max=1) + PASSAGE_WEIGHT * by_passage).sum() / 500


def _measure(network: ScreenNetwork, examples: Sequence[Example]) -> dict[str, float]:
    """Return the share of the text that is passed over, and the share of the labelled facts that are not."""
    readings = zip(examples, read(network, [each.passage for each in examples]), strict=True)
    plain = [each for each, (doubts, _) in readings if is_plain(doubts, speaks_of_self(each.passage.text), THRESHOLDS)]
    text, facts = (
        sum(map(size, plain)) / sum(map(size, examples))
        for size in (lambda each: len(each.passage.text), lambda each: len(each.spans))
    )
    return {"text_passed_over": round(text, 3), "facts_kept": round(1 - facts, 3)}
