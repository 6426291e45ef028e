"""The torch models: their adapters, their batches and their device."""

import subprocess
import sys

import numpy as np
import pytest
import torch
from transformers import AutoModel, AutoTokenizer

from lumen_pipeline.claims.statements import prompt_for
from lumen_pipeline.core.settings.sections import ModelSettings
from lumen_pipeline.errors import LumenError
from lumen_pipeline.models import encoder, runtime
from lumen_pipeline.models.cache import ResultCache
from lumen_pipeline.models.embedder import encode_texts
from lumen_pipeline.models.encoder import Encoder, PairNetwork, TaggerNetwork, encode_pairs
from lumen_pipeline.models.files import model_folder
from lumen_pipeline.models.generator import WriterNetwork
from lumen_pipeline.models.runtime import batches, map_batches, padded
from lumen_pipeline.models.suite import Models
from lumen_pipeline.models.tagger import OUTPUT_SIZES, Passage, network_inputs, tokenise
from lumen_pipeline.models.weights import ENCODER, Weights
from training.fitting import Decision, Pair, train_classifier

PAIRS = [
    ("Nova lives in Oslo.", "Nova moved to Bergen."),
    ("Nova has two cats.", "Nova owns two cats."),
    ("Nova is allergic to peanuts and carries a pen.", "Nova plays the cello."),
]
PASSAGES = [
    Passage("user", "", "", "I keep bees."),
    Passage("user", "Honey", "", "My sister Ada sells the honey in Leeds. What should a jar cost?"),
]


def pair_network():
    return PairNetwork(5).load(Weights("pairs"))


@pytest.fixture(scope="module")
def merged():
    return pair_network().merge()


def test_a_new_adapter_leaves_the_pretrained_model_as_it_is(merged):
    # `merged` has changed its weights by now. The long text reaches the distances that share an embedding.
    texts = ["A “short” one…  [SEP] naïve ¶ 東京", "The tide is high, 3 m. " * 22]
    folder = model_folder(ENCODER)
    inputs = AutoTokenizer.from_pretrained(folder)(texts, padding=True, return_tensors="pt")
    ids, mask = padded([each.ids for each in encoder.tokenizer().encode_batch(texts)])
    assert ids.tolist() == inputs["input_ids"].tolist()
    with torch.inference_mode():
        expected = AutoModel.from_pretrained(folder)(**inputs).last_hidden_state
        found = Encoder(6, torch.nn.Identity()).eval().hidden_states(ids, mask)[-1].cpu()
        first = PairNetwork(2).eval().hidden_states(ids, mask)[-1].cpu()
    torch.testing.assert_close(found[mask.cpu()], expected[mask.cpu()], atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(first, expected[:, :1], atol=1e-4, rtol=1e-4)


def test_the_networks_share_what_no_adapter_changes(merged):
    words = [each.model.get_input_embeddings().weight for each in (merged, TaggerNetwork(OUTPUT_SIZES))]
    assert words[0].data_ptr() == words[1].data_ptr()


def test_merging_changes_no_result_at_any_length(merged):
    (long,) = encode_pairs([("Nova lives in Oslo, by the sea. " * 40, "Nova moved.")])
    trained = pair_network()
    with torch.inference_mode():
        for length in (2, 33, 129, 300):
            torch.testing.assert_close(merged([long[:length]]), trained([long[:length]]), atol=1e-4, rtol=1e-4)


def test_a_pairs_result_does_not_depend_on_its_batch(merged):
    sequences = encode_pairs(PAIRS)
    with torch.inference_mode():
        alone = torch.cat([merged([each]) for each in sequences])
        torch.testing.assert_close(merged(sequences), alone, atol=1e-4, rtol=1e-4)


def test_a_passages_result_does_not_depend_on_its_batch():
    network = TaggerNetwork(OUTPUT_SIZES).load(Weights("tagger")).merge()
    short, long = map(tokenise, PASSAGES)
    with torch.inference_mode():
        alone, together = network(*network_inputs([short])), network(*network_inputs([short, long]))
    for name in OUTPUT_SIZES:
        torch.testing.assert_close(together[name][:1, : len(short.words)], alone[name], atol=1e-4, rtol=1e-4)


def test_a_sentence_does_not_depend_on_its_batch(recwarn):
    marked = [(PASSAGES[0], 0, 11), (PASSAGES[1], 40, 62), (PASSAGES[1], 0, 38)]
    prompts = [prompt_for(*each).text for each in marked]
    network = WriterNetwork().load(Weights("writer")).merge()
    together = network.write(prompts)
    assert "bees" in together[0][1] and together[1][1] == "" and "Leeds" in together[2][1]
    assert together == [pytest.approx(network.write([each])[0], abs=0.0011) for each in prompts]
    assert not [each for each in recwarn if "peft" in each.filename]


def test_the_writer_takes_the_encoders_memory_and_they_answer_the_same_afterwards(tmp_path):
    models = Models(ModelSettings(), ResultCache(tmp_path))
    models.writer.unload()
    before = models.tagger._compute(PASSAGES)
    first = models.tagger._network
    (draft,) = models.writer.write([prompt_for(PASSAGES[0], 0, 11).text], [[]])
    assert "bees" in draft.sentence and all(each.is_meta for each in first.parameters())
    assert models.tagger._compute(PASSAGES) == before


def test_sentence_vectors_keep_their_order_whatever_their_batch():
    from sentence_transformers import SentenceTransformer

    name, texts = ModelSettings().embedding, ["Where do I live?", "", "The tide is high, 3 m. " * 60, "tea"]
    expected = SentenceTransformer(name).encode(texts, normalize_embeddings=True, batch_size=1)
    np.testing.assert_allclose(list(encode_texts(name, texts)), expected, atol=1e-5)


def test_training_saves_weights_that_the_pipeline_loads(tmp_path):
    weights, labels = Weights("pairs", tmp_path), ("update", "same", "compatible")
    rows = [Pair(label, *pair) for label, pair in zip(labels, PAIRS, strict=True)]
    train_classifier(weights, labels, [rows], rows, {"same": Decision(("same",), 1)})
    loaded = PairNetwork(len(weights.card["labels"])).load(weights)
    learned = [each.any() for name, each in loaded.trained_tensors().items() if "lora_B" in name]
    assert len(learned) == 20 and all(learned)
    assert np.shape(loaded.merge().probabilities(PAIRS)) == (3, 3)


def test_weights_of_another_network_are_refused():
    with pytest.raises(LumenError, match="another network"):
        PairNetwork(5).load(Weights("tagger"))


def test_cached_results_need_neither_torch_nor_transformers(tmp_path):
    models = Models(ModelSettings(), ResultCache(tmp_path))
    models.embedder.embed(["a"], [[]])
    models.pairs.classify([("a", "b")], [[]])
    script = """
import pathlib, sys
from lumen_pipeline.core.settings.sections import ModelSettings
from lumen_pipeline.models.cache import ResultCache
from lumen_pipeline.models.suite import Models
models = Models(ModelSettings(), ResultCache(pathlib.Path(sys.argv[1])))
models.embedder.embed(["a"], [[]])
models.pairs.classify([("a", "b")], [[]])
print(*sys.modules.keys() & {"torch", "transformers", "peft", "sentence_transformers"})
"""
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True).split() == []


def test_on_another_device_no_tensor_is_left_behind(monkeypatch):
    # Torch's `meta` device computes shapes only, and refuses to mix with the CPU as a GPU does.
    for module in (encoder, runtime):
        monkeypatch.setattr(module, "device", lambda: torch.device("meta"))
    assert PairNetwork(5).merge()([[1, 50, 60, 2]]).is_meta
    outputs = TaggerNetwork(OUTPUT_SIZES).merge()(*network_inputs([tokenise(PASSAGES[0])]))
    assert all(logits.is_meta for logits in outputs.values())


def test_a_device_that_is_not_there_is_named(monkeypatch):
    monkeypatch.setenv("LUMEN_DEVICE", "abacus")
    with pytest.raises(LumenError, match=r"LUMEN_DEVICE.*abacus"):
        runtime.device.__wrapped__()


def test_a_gpu_that_cannot_compute_gives_way_to_the_cpu(monkeypatch, capsys):
    # Tensors can be made on `meta`, as on a card that the build has no code for, but no result can be read.
    monkeypatch.delenv("LUMEN_DEVICE", raising=False)
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda check_available: torch.device("meta"))
    assert runtime.device.__wrapped__() == torch.device("cpu")
    assert "run on the CPU" in capsys.readouterr().err


def test_batches_keep_to_their_budget_and_results_keep_their_order():
    lengths = [5, 900, 7, 48, 900, 50, 7]
    assert list(batches(lengths, 200)) == [[1], [4], [5, 3], [2, 6, 0]]
    assert map_batches(lambda batch: [lengths[i] for i in batch], batches(lengths, 200)) == lengths


def test_a_last_batch_is_shared_among_the_idle_cores(monkeypatch):
    monkeypatch.setattr(runtime, "_workers", lambda: 2)
    assert runtime.shared_out([[0, 1], [2, 3], [4, 5, 6]]) == [[0, 1], [2, 3], [4, 6], [5]]
    assert runtime.shared_out([[0, 1], [2]]) == [[0, 1], [2]]
    assert runtime.shared_out([[0]]) == [[0]]
