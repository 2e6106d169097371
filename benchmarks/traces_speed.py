"""`analyze traces`, against sentence-transformers a response at a time."""

import os

from common import DATA, command, plain, report, scratch

folder = scratch()
os.environ["HYPOGRAPH_CACHE"] = str(folder / "cache")
files = DATA / "graph_8b.jsonl", DATA / "qwen_8b_thinking.jsonl"
baseline = plain("traces", *files)
for name in ("first run", "second run"):
    seconds, megabytes = command("analyze", "traces", *files, "--out", folder, "--no-figures")
    report(f"analyze traces, 200 responses, {name}", seconds, baseline, megabytes)
