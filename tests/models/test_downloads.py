"""Downloads from a hub on loopback that is down, refuses, or hangs up."""

import hashlib
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import huggingface_hub.constants
import pytest

from lumen_pipeline.core.settings import Settings
from lumen_pipeline.errors import LumenError
from lumen_pipeline.models.embedder import encode_texts
from lumen_pipeline.models.files import REVISIONS
from lumen_pipeline.steps import downloads

FILES = {"config.json": b"{}", "tokenizer.json": b"{ }", "model.safetensors": bytes(range(256)) * 400}
# The hub's client reads its address when it is imported, so it needs a process of its own.
CLIENT = """
import sys, time
time.sleep = lambda seconds: None
from huggingface_hub import hf_hub_download
from lumen_pipeline.errors import LumenError
from lumen_pipeline.models.files import load_pretrained, model_folder
from lumen_pipeline.models.llm.local import _download

for way, name in map(str.split, sys.stdin):
    try:
        if way == "files":
            print(model_folder(name) / "model.safetensors", flush=True)
        elif way == "gguf":
            print(_download(f"{name}/model.safetensors"), flush=True)
        else:
            load = lambda local: hf_hub_download(name, "model.safetensors", local_files_only=local)
            print(load_pretrained(name, load), flush=True)
    except LumenError as error:
        print(repr(str(error)), flush=True)
"""


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests += 1
        content = FILES.get(self.path.rpartition("/")[2], b"")
        if self.server.mood == "silent":
            return b""
        self.send_response(503 if self.server.mood == "busy" else 200 if content else 404)
        revision = self.path.split("/")[-2]
        self.send_header("X-Repo-Commit", "c" * 40 if revision == "main" else revision)
        self.send_header("ETag", hashlib.sha256(content).hexdigest())
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return content

    def do_GET(self):
        content = self.do_HEAD()
        self.wfile.write(content[:1000] if self.server.mood == "hangs-up" else content)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def hub(tmp_path_factory):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        environment = {
            name: value
            for name, value in os.environ.items()
            if not (name.startswith(("HF_", "HUGGING", "TRANSFORMERS_")) or name.lower().endswith("_proxy"))
        }
        environment |= {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path_factory.mktemp("hub")),
            "HF_HUB_DISABLE_TELEMETRY": "1",
        }
        options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": Path(__file__).parents[2]}
        with subprocess.Popen([sys.executable, "-c", CLIENT], env=environment, **options) as client:

            def ask(way, name, mood):
                server.mood, server.requests = mood, 0
                print(way, name, file=client.stdin, flush=True)
                return client.stdout.readline().strip(), server.requests

            yield ask
        server.shutdown()


@pytest.mark.parametrize("way", ["files", "library"])
@pytest.mark.parametrize("mood", ["silent", "busy", "hangs-up"])
def test_a_failed_download_is_one_line_and_the_next_try_ends_it(hub, way, mood):
    name = f"{way}/{mood}"
    error, requests = hub(way, name, mood)
    assert requests and f"The model {name} could not be loaded" in error and "\\n" not in error
    path, _ = hub(way, name, "well")
    assert Path(path).read_bytes() == FILES["model.safetensors"]
    assert hub(way, name, "silent") == (path, 0)


@pytest.mark.parametrize(
    ("way", "name"),
    [
        *(("files", name) for name in (*downloads.FIXED_MODELS, Settings().models.embedding)),
        ("gguf", Settings().llm.local.model.rpartition("/")[0]),
    ],
)
def test_a_default_model_comes_at_its_pinned_commit_and_is_then_found_offline(hub, way, name):
    path, _ = hub(way, name, "well")
    assert Path(path).parent.name == REVISIONS[name]
    assert hub(way, name, "silent") == (path, 0)


def test_a_model_that_the_run_did_not_need_is_only_a_warning_offline(monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(downloads, "FIXED_MODELS", ["lumen/not-downloaded"])
    (warning,) = downloads.download_remaining_models()
    assert "lumen/not-downloaded" in warning


def test_a_damaged_embedding_model_is_named_and_not_downloaded_again(tmp_path, capsys):
    for name, content in FILES.items():
        (tmp_path / name).write_bytes(content)
    with pytest.raises(LumenError, match="is damaged: delete its files"):
        encode_texts(str(tmp_path), ["a"])
    assert "Downloading" not in capsys.readouterr().err
