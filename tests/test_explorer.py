import http.client
import shutil
import subprocess
from urllib.parse import urlsplit

import pytest
from fake_server import trace_text
from helpers import command, make_run

import hypograph
from hypograph.graph.writer import open_writer

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=30_000)

NASTY = "<img src=x onerror=\"document.title='hit'\"> β-sheet </script> content"
TRACES = [
    trace_text(
        (NASTY, "increases", "silk stiffness"),
        answer="**Bold** <b>raw</b> ![x](http://localhost/x)",
    ),
    [(NASTY, "decreases", "silk extensibility")],
    [
        ("silk extensibility", "increases", "web damping"),
        ("WebDamping", "increases", "prey capture"),
    ],
]


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=["--enable-unsafe-swiftshader"])


@pytest.fixture
def page(browser):
    opened, problems = browser.new_page(), []
    opened.on("pageerror", lambda error: problems.append(str(error)))
    opened.on(
        "console",
        lambda message: "Content Security" in message.text and problems.append(message.text),
    )
    yield opened
    assert problems == [] and "hit" not in opened.title()
    opened.close()


@pytest.fixture
def run(tmp_path):
    return make_run(tmp_path / "run", *TRACES)


@pytest.fixture
def address(run, server):
    arguments = command("view", run, "--no-browser", "--base-url", server.url, "--mode", "native")
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as process:
        yield process.stdout.readline().strip()
        process.kill()


def test_the_offline_file_leads_from_a_hypothesis_to_its_source(page, run, tmp_path):
    requests = []
    page.context.set_offline(True)
    page.on("request", lambda request: requests.append(request.url))
    page.goto(hypograph.report(run, tmp_path / "report.html").as_uri())
    page.get_by_role("link", name="Trade-offs").click()
    expect(page.locator(".chain .concept").first).to_have_text(NASTY)
    page.locator(".step.lowers").click()
    expect(page.locator(".source mark")).to_have_text(f"{NASTY} decreases silk extensibility.")
    page.get_by_role("link", name="Trace 2").click()
    page.reload()
    expect(page.locator(".prose mark")).to_contain_text("decreases silk extensibility")
    page.keyboard.press("3")
    page.locator(".items a").first.click()
    expect(page.locator(".answer strong")).to_have_text("Bold")
    expect(page.locator("main img, .answer b")).to_have_count(0)

    page.keyboard.press("2")
    expect(page.locator(".canvas canvas").first).to_be_visible()
    before = page.locator(".canvas").screenshot()
    page.get_by_label("Replay growth").fill("1")
    expect(page.locator("output")).to_have_text("Iteration 1: 2 concepts")
    assert page.locator(".canvas").screenshot() != before
    page.get_by_role("button", name="Replay").click()
    expect(page.locator("output")).to_have_text("Iteration 3: 5 concepts")
    page.keyboard.press("/")
    page.keyboard.type("webdamp\n")
    expect(page.locator(".list h2")).to_have_text("web damping")
    page.get_by_label("Find the path to").fill("β-SHEET")
    page.keyboard.press("Enter")
    expect(page.get_by_text("2 links, ignoring direction")).to_be_visible()
    page.get_by_role("link", name="Figures").click()
    expect(page.locator("figure img")).to_have_count(3)
    assert all(url.startswith(("file:", "data:")) for url in requests)


def test_the_live_page_follows_a_writer_and_changes_the_run(page, run, address, server):
    page.goto(address)
    page.get_by_label("Your note").fill("Try <this>")
    page.get_by_role("button", name="Star").click()
    expect(page.locator(".items .starred")).to_have_count(1)
    assert {"state": "starred", "note": "Try <this>"} in [
        h["mark"] for h in hypograph.find_hypotheses(run)
    ]

    with open_writer(run) as writer:
        writer.add(
            hypograph.parse(trace_text(("humidity", "decreases", "silk stiffness")), "Why?"),
            "import",
        )
        expect(page.locator("header")).to_contain_text("4 traces")
        expect(page.locator(".banner")).to_contain_text("Asking and expanding must wait")
        expect(page.get_by_role("button", name="Ask", exact=True)).to_be_disabled()
        page.goto(f"{address}#graph?concept=web+damping")
        page.get_by_text("Expand, merge or split").click()
        page.get_by_label("Concept to merge").fill("prey capture")
        page.keyboard.press("Enter")
        expect(page.locator("header")).to_contain_text("5 concepts")
    page.get_by_label("Spelling to split").fill("prey capture")
    page.keyboard.press("Enter")
    expect(page.locator("header")).to_contain_text("6 concepts")
    page.get_by_role("button", name="Ask the model about it").click()
    expect(page.get_by_role("link", name="Answered in trace 5")).to_be_visible()
    page.get_by_label("Ask a question").fill("Why is silk tough?")
    page.get_by_role("button", name="Ask", exact=True).click()
    expect(page.locator("header")).to_contain_text("6 traces")
    assert "web damping" in server.questions()[0] and server.questions()[1] == "Why is silk tough?"
    page.goto(f"{address}#trace?id=99")
    expect(page.locator("main")).to_contain_text("has no trace 99")


def hold_first(page, pattern):
    """Keep back the first such request. Returns the list that it will stand in."""
    held = []
    page.route(pattern, lambda route: route.fallback() if held else held.append(route))
    return held


def test_changes_reach_the_run_in_the_order_that_they_were_made(page, run, address):
    page.goto(address)
    held = hold_first(page, "**/api/mark")
    page.get_by_label("Your note").fill("First")
    page.get_by_role("button", name="Star").click()
    page.wait_for_timeout(500)
    with page.expect_response(lambda response: response.request == held[0].request):
        held[0].continue_()
    expect(page.locator(".items .starred")).to_have_count(1)
    marks = [h["mark"] for h in hypograph.find_hypotheses(run)]
    assert {"state": "starred", "note": "First"} in marks


def test_a_redraw_keeps_what_was_typed_meanwhile(page, run, address):
    page.goto(f"{address}#graph")
    expect(page.locator("header")).to_contain_text("5 concepts")
    held = hold_first(page, "**/api/graph")
    with page.expect_request("**/api/graph"):
        hypograph.merge_concepts(run, "web damping", "prey capture")
    page.get_by_label("Search concepts").fill("silk st")
    held[0].continue_()
    expect(page.locator("header")).to_contain_text("4 concepts")
    page.keyboard.type("iff\n")
    expect(page.locator(".list h2")).to_have_text("silk stiffness")


def test_the_server_needs_its_token_host_and_origin(address):
    parts = urlsplit(address)
    token = {"X-Token": parts.query.removeprefix("token=")}

    def status(path, headers, body=None):
        connection = http.client.HTTPConnection(parts.netloc)
        connection.request("POST" if body else "GET", path, body, headers)
        return connection.getresponse().status

    assert parts.hostname == "127.0.0.1" and status("/api/overview", token) == 200
    assert status("/", {}) == status("/api/overview", {"X-Token": "é"}) == 403
    assert status("/api/overview", token | {"Host": "elsewhere.test"}) == 403
    assert status("/api/undo", token | {"Origin": "http://elsewhere.test"}, "{}") == 403
    assert status("/api/merge", token, "[1") == status("/api/merge", token, '{"keep": 1}') == 400
