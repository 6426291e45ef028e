import socket
import subprocess
import time
from contextlib import contextmanager, suppress

import httpx2
import pytest

from tests.models.local.converting import convert


@pytest.fixture(scope="session")
def gguf_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "smollm2.gguf"
    convert(path)
    return path


@contextmanager
def _llama_server(model, *options):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = ["llama-server", "--model", model, "--host", "127.0.0.1", "--port", str(port), "--threads", "1", *options]
    with (model.parent / f"{port}.log").open("w") as log, subprocess.Popen(command, stdout=log, stderr=log) as server:
        try:
            for _ in range(600):
                assert server.poll() is None, f"llama-server ended: see {log.name}"
                with suppress(httpx2.TransportError):
                    if httpx2.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success:
                        break
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


@pytest.fixture(scope="session")
def chat_server(gguf_file):
    with _llama_server(gguf_file, "--ctx-size", "4096") as url:
        yield url


@pytest.fixture(scope="session")
def embedding_server(gguf_file):
    with _llama_server(gguf_file, "--embeddings", "--pooling", "mean") as url:
        yield url
