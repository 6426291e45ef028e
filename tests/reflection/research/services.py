"""Loopback servers that speak the protocols of SearXNG, Tavily and Firecrawl. Their pages are model-written."""

import json
import threading
import time
from collections import deque
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

NAMES = ("searxng", "tavily", "firecrawl")
KEYS = {"tavily": "made-up-tavily-key", "firecrawl": "made-up-firecrawl-key"}
QUESTION = "How tall is the Eiffel Tower?"
HEIGHT = "The Eiffel Tower is 330 metres tall."
TOWER = (
    "https://towers.example/eiffel",
    "Eiffel Tower",
    f"Accept all cookies 🍪 to continue. {HEIGHT} Tickets sell out.",
)
BREAD = ("https://bread.example/", "Sourdough", "Feed the starter twice a day with rye flour.")


@dataclass
class Reply:
    body: object = ""
    status: int = 200
    headers: dict = field(default_factory=dict)
    pause: float = 0.0
    """Before each byte of the body."""


@dataclass
class Service:
    name: str
    url: str = ""
    results: list = field(default_factory=lambda: [TOWER, BREAD])
    pages: dict = field(default_factory=dict)
    replies: deque = field(default_factory=deque)
    """Given before any usual reply."""
    requests: list = field(default_factory=list)

    @property
    def queries(self):
        return [sent.get("q") or sent.get("query") for _, path, sent, _ in self.requests if path.endswith("search")]

    def respond(self, method, path, sent, headers):
        self.requests.append((method, path, sent, headers))
        if self.replies:
            return self.replies.popleft()
        if self.name in KEYS and headers.get("authorization") != f"Bearer {KEYS[self.name]}":
            return Reply({"detail": {"error": f"Unauthorized: {headers.get('authorization')}"}}, 401)
        listed = [{"url": url, "title": title, "content": text} for url, title, text in self.results]
        match self.name, method, path:
            case "searxng", "GET", "/search" if sent.get("format") == "json":
                return Reply({"query": sent["q"], "results": listed, "answers": [], "unresponsive_engines": []})
            case "tavily", "POST", "/search":
                return Reply({"results": [each | {"score": 0.5, "raw_content": None} for each in listed]})
            case "firecrawl", "POST", "/v2/search":
                web = [{"url": url, "title": title, "description": text} for url, title, text in self.results]
                return Reply({"success": True, "data": {"web": web} if web else {}})
            case "firecrawl", "POST", "/v2/scrape":
                page = self.pages.get(sent["url"])
                data = {"markdown": page or "Not found", "metadata": {"statusCode": 200 if page else 404}}
                return Reply({"success": True, "data": data})
        return Reply(status=404)


@contextmanager
def serving(service):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            address, body = urlsplit(self.path), self.rfile.read(int(self.headers.get("content-length", 0)))
            sent = json.loads(body) if body else dict(parse_qsl(address.query))
            headers = {name.lower(): value for name, value in self.headers.items()}
            reply = service.respond(self.command, address.path, sent, headers)
            if not reply.status:
                return
            content = (reply.body if isinstance(reply.body, str) else json.dumps(reply.body)).encode()
            with suppress(ConnectionError):
                self.send_response(reply.status)
                for name, value in reply.headers.items():
                    self.send_header(name, value)
                self.end_headers()
                for piece in [bytes([byte]) for byte in content] if reply.pause else [content]:
                    time.sleep(reply.pause)
                    self.wfile.write(piece)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        service.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        yield service
        server.shutdown()


def enable(home, services, *names, pages=0, **settings):
    """Every provider points at its loopback server, whether it is enabled or not."""
    search = {name: {"enabled": name in names, "base_url": services[name].url} for name in NAMES}
    search["firecrawl"]["pages"] = pages
    home.edit_settings(lambda document: document.update(search=search | settings))


def sent(services):
    return [name for name in NAMES for _ in services[name].requests]
