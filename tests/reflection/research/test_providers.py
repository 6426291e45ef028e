import logging
import subprocess
import sys
from datetime import datetime, timedelta

import pytest

from lumen_pipeline.errors import LumenError
from lumen_pipeline.reflection.research.search import CachedPages, WebCache, WebSearch
from lumen_pipeline.store.tombstones import Tombstone, Tombstones
from tests.maintenance.forget.traces import traces
from tests.reflection.research.services import BREAD, KEYS, NAMES, QUESTION, TOWER, Reply, enable, sent

NOON = datetime(2026, 3, 1, 12)


def search(home, question=QUESTION, after=0):
    return WebSearch(home, lambda: NOON + timedelta(seconds=after)).search(question)


def pages(searched):
    return [(source.page.url, source.page.title, source.page.text) for source in searched.sources]


def test_a_key_in_the_environment_is_not_consent(home, services):
    enable(home, services)
    assert search(home).status == "off" and sent(services) == []


@pytest.mark.parametrize(
    ("name", "body"),
    [
        ("searxng", {"q": QUESTION, "format": "json"}),
        ("tavily", {"query": QUESTION, "max_results": 5, "search_depth": "basic"}),
        ("firecrawl", {"query": QUESTION, "limit": 5, "sources": ["web"]}),
    ],
)
def test_each_provider_gets_what_the_docs_say_and_only_its_own_key(home, services, name, body):
    enable(home, services, name)
    assert pages(search(home)) == [TOWER, BREAD] and sent(services) == [name]
    ((_, _, got, headers),) = services[name].requests
    assert got == body and headers.get("authorization") == (f"Bearer {KEYS[name]}" if name in KEYS else None)


def test_errors_and_empty_results_fall_through_in_order(home, services):
    enable(home, services, *NAMES)
    assert search(home, "first").sources[0].provider == "searxng" and sent(services) == ["searxng"]
    services["searxng"].replies.append(Reply(status=500))
    services["tavily"].results = []
    found = search(home)
    assert (found.status, found.sources[0].provider) == ("found", "firecrawl")
    assert found.problems == ["searxng: it reported an error (500)"]


def test_nothing_found_needs_every_provider_to_say_so(home, services):
    enable(home, services, *NAMES)
    for service in services.values():
        service.results = []
    assert search(home).status == "nothing"
    services["tavily"].replies.append(Reply(status=503))
    assert search(home).status == "failed"


@pytest.mark.parametrize(
    ("name", "reply", "status", "cause"),
    [
        ("searxng", Reply("Forbidden", 403), "failed", "search.formats"),
        ("searxng", Reply({"results": [], "unresponsive_engines": [["bing", "timeout"]]}), "failed", "engines"),
        ("searxng", Reply("<html>"), "failed", "not a JSON object"),
        ("searxng", Reply("[" * 100_000), "failed", "not a JSON object"),
        ("searxng", Reply([1]), "failed", "not a JSON object"),
        ("searxng", Reply(status=0), "failed", "broke off"),
        ("searxng", Reply("{", headers={"content-length": "99"}), "failed", "broke off"),
        ("searxng", Reply(" " * 4_100_000), "failed", "too large"),
        ("searxng", Reply(status=302, headers={"location": "/search"}), "failed", "redirects"),
        ("tavily", Reply({"detail": {"error": "slow down"}}, 429), "limited", "429"),
        ("tavily", Reply({"detail": {"error": "plan"}}, 432), "failed", "plan's limit"),
        ("tavily", Reply({"results": None}), "failed", "no list"),
        ("tavily", Reply({"results": [{"title": "no address"}, 7]}), "failed", "web address"),
        ("firecrawl", Reply({"success": False, "error": "oops"}), "failed", "reported a failure"),
        ("firecrawl", Reply({"success": True}), "failed", "no list"),
        ("firecrawl", Reply({"success": False}, 402), "failed", "credit"),
    ],
)
def test_a_failure_is_never_nothing_found_and_is_not_cached(home, services, name, reply, status, cause):
    enable(home, services, name)
    services[name].replies.append(reply)
    failed = search(home)
    assert failed.status == status and cause in failed.problems[0] and sent(services) == [name]
    assert search(home).status == "found"


@pytest.mark.parametrize("pause", [0.02, 0.5], ids=["dripping", "silent"])
def test_a_slow_provider_is_given_up(home, services, pause):
    enable(home, services, "searxng", timeout_seconds=0.1)
    services["searxng"].replies.append(Reply({"results": [], "query": QUESTION}, pause=pause))
    assert search(home).problems == ["searxng: it did not answer in time"]


def test_odd_results_are_made_plain_or_passed_over(home, services):
    enable(home, services, "firecrawl")
    unusable = ["javascript:alert(1)", "https://a.example@b.example/", "https://c.example/\x1b[2J", "http://[", None]
    odd = {"url": 'https://d.example/a b)"<i>', "title": "A\n\x1b[2Jtitle\ud800", "description": 7}
    first_version = {"success": True, "data": [*({"url": url} for url in unusable), odd, odd]}
    services["firecrawl"].replies.append(Reply(first_version))
    assert pages(search(home)) == [("https://d.example/a%20b%29%22%3Ci%3E", "A [2Jtitle", "")]


def test_firecrawl_reads_whole_pages_and_lumen_fetches_none(home, services):
    enable(home, services, "searxng", "firecrawl", pages=2)
    url = f"{services['tavily'].url}/page"
    services["searxng"].results = [(url, "Tower", "An excerpt."), BREAD, TOWER]
    services["firecrawl"].pages[url] = "![logo](x.png)The [tower](https://t.example/a_(b)) in full."
    found = search(home)
    assert pages(found)[3:] == [(url, "Tower", "The tower in full.")]
    assert found.problems == ["firecrawl: it could not read a page"]
    assert sent(services) == ["searxng", "firecrawl", "firecrawl"]


def test_keys_and_queries_reach_no_log_message_or_file(home, services, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    enable(home, services, *NAMES)
    services["searxng"].results = []
    services["tavily"].results = [(TOWER[0], "Echo", f"You sent {KEYS['tavily']} here.")]
    echoed = search(home, f"quokka {KEYS['firecrawl']}")
    assert echoed.status == "found" and services["tavily"].queries == ["quokka"]
    monkeypatch.setenv("TAVILY_API_KEY", "made-up-wrong-key")
    monkeypatch.delenv("FIRECRAWL_API_KEY")
    refused = search(home)
    assert refused.problems == ["tavily: it refused the key (401)", "firecrawl: FIRECRAWL_API_KEY is not set"]
    assert "made-up" not in f"{echoed} {refused} {caplog.text}" and "quokka" not in caplog.text
    assert traces(home.root, "made-up", "quokka") == set()


@pytest.mark.parametrize(
    ("section", "cause"),
    [
        ("[search.searxng]\nenabled = true", "needs a base_url"),
        ("[search.searxng]\nbase_url = 'http://me:hush@127.0.0.1:port'", "not an address"),
        ("[search.tavily]\napi_key_env = 'tvly-hush'", "api_key_env"),
    ],
)
def test_bad_settings_are_named_and_not_quoted(home, section, cause):
    home.settings_file.write_text(section)
    with pytest.raises(LumenError, match=cause) as error:
        home.settings()
    assert "hush" not in str(error.value)


def test_results_are_kept_for_an_hour(home, services):
    enable(home, services, "searxng")
    first = search(home)
    assert search(home, QUESTION.upper(), after=3599).sources == first.sources and len(sent(services)) == 1
    search(home, "another", after=3600)
    (file,) = (home.cache / "web").iterdir()
    file.write_text("{")
    assert search(home, "another", after=3601).status == "found" and len(sent(services)) == 3


def test_a_search_that_a_forget_overtakes_is_not_kept(home):
    cache = WebCache(home, NOON)
    Tombstones(home).add(Tombstone(tombstone_id="t", at=NOON))
    cache.put(CachedPages(provider="searxng", retrieved_at=NOON, pages=[]), "key")
    assert cache.get("key") is None


def test_ten_queries_in_any_minute_and_the_cache_is_free(home, services):
    enable(home, services, "searxng")
    assert [search(home, f"word{n}", after=n).status for n in range(11)] == ["found"] * 10 + ["limited"]
    assert search(home, "word0", after=30).status == "found"
    assert [search(home, f"late{n}", after=60).status for n in range(2)] == ["found", "limited"]
    assert len(sent(services)) == 11


def test_the_limit_and_the_cache_hold_across_processes(home, services):
    enable(home, services, "searxng")
    program = f"""
from datetime import datetime
from lumen_pipeline.store.home import Home
from lumen_pipeline.reflection.research.search import WebSearch
for n in range(7):
    WebSearch(Home.locate({str(home.root)!r}), lambda: datetime(2026, 3, 1, 12)).search(f"theirs{{n}}")
"""
    subprocess.run([sys.executable, "-c", program], check=True)
    assert search(home, "theirs0").status == "found"
    assert [search(home, f"ours{n}").status for n in range(4)] == ["found"] * 3 + ["limited"]
