import numpy as np
import pytest
import torch
from transformers import AutoModel, AutoTokenizer

from lumen_pipeline.core.settings import ModelSettings
from lumen_pipeline.errors import LumenError
from lumen_pipeline.models import deberta, encoder, hardware
from lumen_pipeline.models.embedder import encode_texts
from lumen_pipeline.models.encoder import Encoder, frozen, padded
from lumen_pipeline.models.files import model_folder
from lumen_pipeline.models.pair_network import PairNetwork
from lumen_pipeline.models.tagger import Passage
from lumen_pipeline.models.tagger_network import TaggerNetwork, lay_out
from lumen_pipeline.models.weights import ENCODER, Weights

PAIRS = [
    ("Nova lives in Oslo.", "Nova moved to Bergen."),
    ("Nova lives in Oslo.", "Nova likes green tea."),
    ("Nova has two cats.", "Nova owns two cats."),
    ("Nova is allergic to peanuts and carries a pen.", "Nova plays the cello."),
]


def pair_network():
    return Weights("pairs").load_into(PairNetwork(5))


def test_without_adapters_the_encoder_equals_the_librarys():
    # The long text reaches the relative distances that share a bucket.
    texts = ["A “short” one…  [SEP] naïve ¶ 東京", "The tide is high, 3 m. " * 22]
    folder = model_folder(ENCODER)
    inputs = AutoTokenizer.from_pretrained(folder)(texts, padding=True, return_tensors="pt")
    ids, mask = padded([each.ids for each in deberta.tokenizer().encode_batch(texts)])
    assert ids.tolist() == inputs["input_ids"].tolist()
    with torch.inference_mode():
        expected = AutoModel.from_pretrained(folder)(**inputs).last_hidden_state
        found = Encoder().eval()(ids, mask)[-1]
        first = Encoder(first_only=True).eval()(ids, mask)[-1]
    torch.testing.assert_close(found[mask], expected[mask], atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(first[:, 0], expected[:, 0], atol=1e-4, rtol=1e-4)


def test_a_frozen_network_agrees_with_the_trained_one_whatever_its_batch():
    fast = frozen(pair_network())
    together = fast.probabilities(PAIRS)
    np.testing.assert_allclose(together, pair_network().probabilities(PAIRS), atol=0.05)
    np.testing.assert_allclose(together, [fast.probabilities([pair])[0] for pair in PAIRS], atol=0.001)


def test_the_fast_product_does_not_overflow_on_extreme_rows():
    weight, bias = torch.ones(32, 3072), torch.arange(32.0)
    rows = torch.stack([torch.ones(3072), torch.zeros(3072), torch.full((3072,), -4.0)])
    rows[0, ::97] = -1
    found = hardware.fast_linear(weight, bias, torch.zeros(2, 3072))(rows[None].to(hardware.device()))
    torch.testing.assert_close(found[0].cpu(), rows @ weight.T + bias, atol=0.1, rtol=1e-4)


def test_a_few_huge_channels_do_not_drown_the_others():
    torch.manual_seed(0)
    weight, bias, rows = torch.randn(64, 768), torch.randn(64), torch.randn(40, 768)
    rows[:, :3] *= 60
    weight[:, :3] /= 60
    found = hardware.fast_linear(weight, bias, rows[20:])(rows[None, :20].to(hardware.device()))[0].cpu()
    expected = rows[:20] @ weight.T + bias
    assert (found - expected).norm() < 0.025 * expected.norm()


def test_the_adapters_learn():
    network = PairNetwork(5)
    network([[1, 50, 60, 2], [1, 70, 2]]).sum().backward()
    assert all(adapter.up.grad.any() for adapter in network.encoder.adapters.values())


def test_sentence_vectors_match_the_librarys():
    from sentence_transformers import SentenceTransformer

    name, texts = ModelSettings().embedding, ["Where do I live?", "", "tea", "The tide is high, 3 m. " * 60]
    found = np.array(list(encode_texts(name, texts)))
    expected = SentenceTransformer(name).encode(texts, normalize_embeddings=True)
    assert (found * expected).sum(axis=1).min() > 0.999


def test_on_another_device_no_tensor_is_left_behind(monkeypatch):
    # Torch's `meta` device computes shapes only, and refuses to mix with the processor as a GPU does.
    for module in (encoder, hardware):
        monkeypatch.setattr(module, "device", lambda: torch.device("meta"))
    monkeypatch.setattr(encoder, "_shared_layers", encoder._shared_layers.__wrapped__)
    assert frozen(pair_network())([[1, 50, 60, 2]]).is_meta
    tagger = frozen(TaggerNetwork().eval())
    assert all(logits.is_meta for logits in tagger([lay_out(Passage("user", "", "", "I keep bees."))]).values())


def test_a_device_that_is_not_there_is_named(monkeypatch):
    monkeypatch.setenv("LUMEN_DEVICE", "abacus")
    with pytest.raises(LumenError, match=r"LUMEN_DEVICE.*abacus"):
        hardware.device.__wrapped__()


def test_a_gpu_that_cannot_compute_gives_way_to_the_processor(monkeypatch, capsys):
    # Tensors can be made on `meta`, as on a card that the build has no code for, but no result can be read.
    monkeypatch.delenv("LUMEN_DEVICE", raising=False)
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda check_available: torch.device("meta"))
    assert hardware.device.__wrapped__() == torch.device("cpu")
    assert "run on the CPU" in capsys.readouterr().err


def test_batches_hold_items_of_one_length_and_results_keep_their_order():
    lengths = [5, 900, 7, 5, 900, 40, 7]
    found = hardware.in_batches(lengths, lambda batch: [(i, {lengths[each] for each in batch}) for i in batch])
    assert found == [(index, {length}) for index, length in enumerate(lengths)]
