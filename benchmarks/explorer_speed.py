"""The explorer at 15,000 concepts, in Chromium with software WebGL."""

import select
import shutil
import subprocess
import sys

from common import command, report, scratch, timed, write_rows
from playwright.sync_api import sync_playwright
from synthetic import trace_rows

import hypograph

TYPE = """text => {
    const box = document.querySelector("input[type=search]"), started = performance.now();
    box.value = text;
    box.dispatchEvent(new Event("input"));
    document.body.offsetHeight;
    return (performance.now() - started) / 1000;
}"""

folder = scratch()
run, file = folder / "run", folder / "report.html"
concepts = hypograph.import_file(write_rows(folder / "in.jsonl", trace_rows(1900)), run).concepts
seconds, megabytes = command("report", run, "--out", file)
report(
    f"report, {concepts:,} concepts, {file.stat().st_size / 1e6:.0f} MB file",
    seconds,
    None,
    megabytes,
)


def show(page, address, selector):
    page.goto(address, wait_until="commit")
    page.wait_for_selector(selector)


def measure(name, page, address):
    report(f"{name}: first screen", timed(show, page, address, ".source"))
    report(f"{name}: graph", timed(show, page, f"{address}#graph", ".canvas canvas"))
    slowest = max(page.evaluate(TYPE, text) for text in ("e", "st", "crack", "zzz"))
    report(f"{name}: slowest search", slowest)
    page.close()


serving = [sys.executable, "-m", "hypograph", "view", run, "--no-browser"]
with sync_playwright() as driver:
    browser = driver.chromium.launch(
        executable_path=shutil.which("chromium"), args=["--enable-unsafe-swiftshader"]
    )
    measure("offline", browser.new_page(), file.as_uri())
    waiting = browser.new_page()
    with subprocess.Popen(serving, stdout=subprocess.PIPE, text=True) as server:
        try:
            report("view prints its address", timed(select.select, [server.stdout], [], []))
            measure("live", waiting, server.stdout.readline().strip())
        finally:
            server.kill()
