"""`lumen report`, read in a real browser."""

import itertools
import json
import stat
from contextlib import contextmanager
from dataclasses import replace

import pytest
from playwright.sync_api import expect, sync_playwright

from lumen_pipeline.core.rows.topics import TopicEdge
from lumen_pipeline.query import Memory
from lumen_pipeline.synthesis.report import pack_circles
from tests.beliefs.histories import History, day
from tests.pipeline.running import lumen
from tests.pipeline.test_ui import CHROMIUM, OFFLINE
from tests.synthesis.report.lives import published

HOSTILE = [
    "</script><script>window.broken = 1</script>",
    '"><img src=x onerror="window.broken = 1">',
    "<!--<script> </title></style><svg onload=window.broken=1>",
    "{{ 7 * 7 }} ${window.broken = 1} &lt;b&gt; \\u003c 100% __proto__",
    "שלום 你好 👩‍👩‍👧 " + "W" * 200,
]


@pytest.fixture(scope="module")
def reading():
    """Open a home's report. The test fails if the page reports an error or asks for any other file."""
    if not CHROMIUM:
        pytest.skip("needs chromium on PATH")

    @contextmanager
    def read(home, width=1400):
        assert lumen("report", "--home", home.root).code == 0
        address, problems = (home.root / "report.html").as_uri(), []
        page = browser.new_page(
            viewport={"width": width, "height": 900}, offline=True, timezone_id="Pacific/Kiritimati"
        )
        page.on("request", lambda request: request.url.startswith(address) or problems.append(request.url))
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: problems.append(message.text))
        page.goto(address)
        yield page
        assert problems == []
        page.close()

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)
        yield read


def go(page, name):
    link = page.locator("nav a", has_text=name)
    link.click()
    expect(link).to_have_attribute("aria-current", "page")


def test_a_tour_leads_from_each_view_to_the_quotes(reading, dana_home):
    with reading(dana_home) as page:
        expect(page.locator(".figures b")).to_have_text(["7", "3", "2", "1"])
        expect(page.locator(".map .dot")).to_have_count(9)
        expect(page.locator(".map .link")).to_have_count(1)
        page.locator(".dot.HIGH").click()
        expect(page.locator("dialog mark")).to_have_text(["Dana is allergic to peanuts."] * 2)
        expect(page.locator("dialog figure").first).to_contain_text("11 Jan 2026")
        expect(page.locator("dialog .said")).to_have_count(2)
        page.keyboard.press("Escape")

        page.locator(".map text", has_text="About food").click()
        expect(page.locator("main h2")).to_have_text(["Active tensions", "Established patterns", "Related topics"])

        go(page, "Changes of mind")
        expect(page.locator(".past .statement")).to_have_text(["Dana moved to Denver.", "Dana lives in Boston."])
        page.locator(".past .statement").first.click()
        expect(page.locator("dialog dl")).to_contain_text("11 Apr 2026 to 20 Jul 2026")
        page.locator("dialog .statement").first.click()
        expect(page.locator("dialog dl")).to_contain_text("since 20 Jul 2026")
        page.get_by_label("Close").click()

        go(page, "Tensions")
        page.get_by_role("button", name="Dana cannot stand tea.").click()
        expect(page.locator("dialog .statement")).to_have_text("Dana loves the café’s tea.")
        page.go_back()
        expect(page.locator("h1")).to_have_text("Changes of mind")

        go(page, "Confidence")
        expect(page.locator(".spark .curve")).to_have_count(7)
        expect(page.locator(".area")).to_have_count(4)


def test_search_ignores_accents_and_puts_what_holds_first(reading, dana_home):
    with reading(dana_home) as page:
        page.keyboard.press("/")
        page.keyboard.type("CAFE tea")
        expect(page.locator(".statement")).to_have_text("Dana loves the café’s tea.")
        page.get_by_label("Search").fill("boston")
        expect(page.locator(".badge")).to_have_text(["MED", "superseded"])
        page.get_by_label("Search").fill("yacht")
        expect(page.locator("main")).to_contain_text("Nothing matches")


def test_hostile_text_stays_text(reading, tmp_path):
    history = History()
    for number, text in enumerate(HOSTILE):
        old = history.say(text, number, topic=f"t{number}", subject=text, speaker=text)
        history.say(f"Not {text}", 100 + number, topic=f"t{number}", against={"update": old})
    history.messages = [
        replace(row, title=row.text, message_id=row.text, text=row.text * 2) for row in history.messages
    ]
    labels = {f"t{number}": text for number, text in enumerate(HOSTILE)}
    with reading(published(tmp_path, history, labels, user=HOSTILE[2]), width=420) as page:
        assert page.title() == f"Lumen: {HOSTILE[2]}"
        for text in HOSTILE:
            page.get_by_label("Search").fill(text)
            page.get_by_role("button", name=text, exact=True).click()
            assert page.locator("dialog mark").text_content() == text
            assert page.locator("dialog blockquote").text_content() == f"🙂 {text}" * 2
            page.locator("dialog a").click()
            expect(page.locator("h1")).to_have_text(text)
            assert page.evaluate("document.documentElement.scrollWidth") <= 420
        assert page.evaluate("[window.broken, document.scripts.length, document.images.length]") == [None, 2, 0]


def test_a_large_memory_is_drawn_in_parts(reading, tmp_path):
    history = History()
    for number in range(300):
        history.say(f"Fact {number}", number / 2, frame="permanent", topic=f"t{number % 100 // 2}")
    for number in range(25):
        history.say("Again", number, frame="permanent")
    with reading(published(tmp_path, history)) as page:
        expect(page.locator(".island")).to_have_count(36)
        page.get_by_label("Search").fill("fact")
        expect(page.locator(".statement")).to_have_count(30)
        page.get_by_text("Show more (270 left)").click()
        expect(page.locator(".statement")).to_have_count(230)
        go(page, "Everything else")
        page.locator(".statement").click()
        expect(page.locator("dialog")).to_contain_text("5 more in between")


@pytest.mark.parametrize("said_on", [None, 210, 400], ids=["nothing", "just now", "after the clock"])
def test_every_view_copes_with_little(reading, tmp_path, said_on):
    history = History()
    if said_on:
        history.say("Dana swims.", said_on)
    with reading(published(tmp_path, history)) as page:
        for name in ("Changes of mind", "Tensions", "Confidence", "Questions", "Goals", "Thoughts", "Attention"):
            go(page, name)
            expect(page.locator("h1")).to_have_text(name)
        go(page, "Confidence")
        expect(page.locator(".statement")).to_have_count(1 if said_on else 0)
        if said_on:
            page.locator(".statement").click()
            expect(page.locator("dialog mark")).to_have_text("Dana swims.")


def test_the_file_is_private_and_holds_only_what_it_shows(dana_home, tmp_path):
    command = lumen("report", "--home", dana_home.root, "-o", tmp_path, "--json")
    path = tmp_path / "report.html"
    assert json.loads(command.out)["path"] == str(path) and "lumen forget" in command.err
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    written = path.read_text()
    assert "Small talk" not in written and "yacht" not in written
    contents = json.loads(written.split('type="application/json">')[1].split("</script>")[0])
    (marathon,) = (belief for belief in contents["beliefs"] if "marathon" in belief["statement"])
    for step, (_, confidence) in enumerate(marathon["curve"]):
        (then,) = Memory(dana_home).beliefs(containing="marathon", state=None, as_of=day(40 + 17 * step))
        assert confidence == pytest.approx(then.confidence, abs=0.001)
    assert sum(contents["bands"][-1][1:]) == contents["counts"]["beliefs"]


def test_mistakes_are_one_line_and_lose_nothing(dana_home, tmp_path):
    assert "has no store yet" in lumen("report", "--home", tmp_path / "none").err
    (tmp_path / "notes.txt").write_text("mine")
    assert "not an HTML file" in lumen("report", "--home", dana_home.root, "-o", tmp_path / "notes.txt").err
    assert "cannot be written" in lumen("report", "--home", dana_home.root, "-o", tmp_path / "notes.txt" / "a.html").err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_topics_do_not_overlap_and_linked_ones_are_near():
    radii = {f"t{number}": 120 - 2 * number for number in range(20)}
    alone, linked = pack_circles(radii, []), pack_circles(radii, [TopicEdge("t19", "t7", 1.0)])
    assert all(abs(linked[a] - linked[b]) >= radii[a] + radii[b] - 0.01 for a, b in itertools.combinations(radii, 2))
    assert abs(linked["t19"] - linked["t7"]) < abs(alone["t19"] - alone["t7"])
