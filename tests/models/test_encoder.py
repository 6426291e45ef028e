import torch

from lumen_pipeline.models.encoder import Encoder, batches, pretrained


def test_without_adapters_the_encoder_equals_the_librarys():
    # The long text reaches the relative distances that share a bucket.
    inputs = pretrained().tokenizer(["A short one.", "The tide is high, 3 m. " * 22], padding=True, return_tensors="pt")
    mask = inputs["attention_mask"].bool()
    with torch.inference_mode():
        expected = pretrained().model(**inputs, output_hidden_states=True).hidden_states[-1]
        found = Encoder().eval()(inputs["input_ids"], mask)[-1]
    torch.testing.assert_close(found[mask], expected[mask], atol=1e-4, rtol=1e-4)


def test_batches_hold_every_item_within_the_budget():
    lengths = [5, 90, 7, 300, 6, 40, 41]
    found = list(batches(lengths, 100))
    assert sorted(index for batch in found for index in batch) == list(range(len(lengths)))
    assert all(len(batch) == 1 or len(batch) * max(lengths[i] for i in batch) <= 100 for batch in found)
