"""A server on 127.0.0.1 that speaks Anthropic's and OpenAI's protocols, to drive the real SDKs for free."""

import json
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]
FINISH_REASONS = {"end_turn": "stop", "max_tokens": "length", "refusal": "content_filter"}


@dataclass(frozen=True)
class Request:
    body: Json

    @property
    def system(self) -> str:
        return str(self.body["system"][0]["text"] if "system" in self.body else self.body["messages"][0]["content"])

    @property
    def text(self) -> str:
        return str(self.body["messages"][-1]["content"])

    @property
    def schema(self) -> Json:
        holder = self.body["output_config"]["format"] if "system" in self.body else self.body["response_format"]
        return dict(holder.get("json_schema", holder)["schema"])

    @property
    def field(self) -> str:
        """The first field of an answer, which tells the task."""
        return str(list(self.schema["properties"]["answers"]["items"]["properties"])[1])

    @property
    def questions(self) -> list[Json]:
        return [line for line in map(json.loads, self.text.split("\n")) if "id" in line]


@dataclass(frozen=True)
class Said:
    text: str
    stop_reason: str = "end_turn"


@dataclass(frozen=True)
class Fault:
    status: int
    """0 hangs up."""
    error: Json = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)


@dataclass
class Provider:
    model: Callable[[Request], Said]
    count: Callable[[str], int] = lambda text: len(text) // 4
    url: str = ""
    faults: deque[Fault] = field(default_factory=deque)
    """What the next requests get in place of an answer."""
    requests: list[Request] = field(default_factory=list)
    """All that reached the model, batched or not."""
    keys: list[str] = field(default_factory=list)
    headers: list[dict[str, str]] = field(default_factory=list)
    batch_fault: Fault | None = None
    """What every request about batches gets, as from a gateway that has none."""
    batches: dict[str, tuple[str, list[Json]]] = field(default_factory=dict)
    batches_end: bool = True
    edit_results: Callable[[list[Json]], list[Json]] = lambda results: results

    def respond(self, method: str, path: str, body: Json) -> Json | str:
        match method, path.partition("?")[0].split("/")[2:]:
            case "POST", ["messages"]:
                return self._message(body)
            case "POST", ["chat", "completions"]:
                return self._completion(body)
            case "POST", ["embeddings"]:
                rows = [{"index": n, "embedding": [len(text), 2.0]} for n, text in enumerate(body["input"])]
                return {"data": rows[::-1]}
            case "POST", ["messages", "batches"]:
                results = [
                    {
                        "custom_id": each["custom_id"],
                        "result": {"type": "succeeded", "message": self._message(each["params"])},
                    }
                    for each in body["requests"]
                ]
                self.batches[name := f"batch_{len(self.batches)}"] = datetime.now(UTC).isoformat(), results
                return self._batch(name)
            case "GET", ["messages", "batches"]:
                return {"data": [self._batch(name) for name in reversed(self.batches)], "has_more": False}
            case "GET", ["messages", "batches", name]:
                return self._batch(name)
            case "GET", ["messages", "batches", name, "results"]:
                return "\n".join(map(json.dumps, self.edit_results(self.batches[name][1][::-1])))
        raise KeyError(path)

    def _ask(self, body: Json) -> tuple[Said, int, int]:
        self.requests.append(request := Request(body))
        said = self.model(request)
        return said, self.count(request.system + json.dumps(request.schema) + request.text), self.count(said.text)

    def _message(self, body: Json) -> Json:
        said, read, written = self._ask(body)
        content = [{"type": "thinking", "thinking": "{}", "signature": ""}, {"type": "text", "text": said.text}]
        usage = {"input_tokens": read, "output_tokens": written, "cache_read_input_tokens": None}
        return {"type": "message", "content": content, "stop_reason": said.stop_reason, "usage": usage}

    def _completion(self, body: Json) -> Json:
        said, read, written = self._ask(body)
        choice = {"message": {"content": said.text}, "finish_reason": FINISH_REASONS.get(said.stop_reason)}
        return {"choices": [choice], "usage": {"prompt_tokens": read, "completion_tokens": written}}

    def _batch(self, name: str) -> Json:
        created_at, results = self.batches[name]
        return {
            "id": name,
            "created_at": created_at,
            "processing_status": "ended" if self.batches_end else "in_progress",
            "request_counts": {"processing": len(results), "succeeded": 0, "errored": 0, "canceled": 0, "expired": 0},
            "results_url": f"{self.url}/v1/messages/batches/{name}/results" if self.batches_end else None,
        }


@contextmanager
def serving(provider: Provider) -> Iterator[Provider]:
    class Handler(BaseHTTPRequestHandler):
        def handle_any(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "{}")
            provider.keys.append(self.headers.get("x-api-key") or self.headers.get("authorization", ""))
            provider.headers.append(dict(self.headers))
            try:
                fault = provider.faults.popleft() if provider.faults else None
                fault = fault or (provider.batch_fault if "/batches" in self.path else None)
                reply = {"error": fault.error} if fault else provider.respond(self.command, self.path, body)
            except KeyError:
                fault, reply = Fault(404), {}
            except ConnectionAbortedError:
                return
            if fault is None or fault.status:
                self.send_response(fault.status if fault else 200)
                headers = {
                    "content-type": "application/json",
                    **((fault and (fault.headers or {"retry-after-ms": "1"})) or {}),
                }
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write((reply if isinstance(reply, str) else json.dumps(reply)).encode())

        do_GET = do_POST = handle_any

        def log_message(self, format: str, *args: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        provider.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield provider
        finally:
            server.shutdown()
