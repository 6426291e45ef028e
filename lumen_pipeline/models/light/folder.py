"""What a model's folder says of it: whether it is a BERT that Lumen can run itself."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer

from lumen_pipeline.models.files import has_files, readable


@dataclass(frozen=True)
class BertFolder:
    name: str
    folder: Path
    max_tokens: int

    @cached_property
    def config(self) -> dict[str, Any]:
        return dict(_read_json(self.name, self.folder / "config.json"))

    def tokenizer(self) -> Tokenizer:
        with readable(self.name, self.folder):
            loaded = Tokenizer.from_file(str(self.folder / "tokenizer.json"))
        loaded.no_padding()
        loaded.enable_truncation(min(self.max_tokens, self.config["max_position_embeddings"]))
        return loaded


def mean_pooled_bert(name: str, folder: Path | None) -> BertFolder | None:
    """None for any other sentence model, which `sentence_transformers` has to run."""
    if folder is None or not has_files(folder):
        return None
    config = _read_json(name, folder / "config.json")
    kind = (config.get("model_type"), config.get("hidden_act"), config.get("position_embedding_type", "absolute"))
    modules = {each["type"].rpartition(".")[2]: each["path"] for each in _read_json(name, folder / "modules.json")}
    if kind != ("bert", "gelu", "absolute") or modules.keys() - {"Normalize"} != {"Transformer", "Pooling"}:
        return None
    pooling = _read_json(name, folder / modules["Pooling"] / "config.json")
    modes = [pooling.get("pooling_mode"), *(mode for mode, on in pooling.items() if "_mode_" in mode and on)]
    reading = _read_json(name, folder / "sentence_bert_config.json")
    prompt = _read_json(name, folder / "config_sentence_transformers.json").get("default_prompt_name")
    if modes not in (["mean"], [None, "pooling_mode_mean_tokens"]) or reading.get("do_lower_case") or prompt:
        return None
    return BertFolder(name, folder, reading.get("max_seq_length") or 512)


def _read_json(name: str, path: Path) -> Any:
    with readable(name, path.parent):
        return json.loads(path.read_text(encoding="utf-8")) if path.is_file() else {}
