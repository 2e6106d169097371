"""The rewards: speed, the judge's concurrency, and how well the offline judge discriminates."""

import os
import statistics

import plain as baseline
from common import command, plain, real_traces, report, rows, scratch, timed, write_rows
from sklearn.metrics import roc_auc_score
from synthetic import FakeServer

from hypograph import Sample, Settings, parse, score, score_file

folder = scratch()
real = write_rows(folder / "real.jsonl", real_traces())
baseline.embed("loaded")
score([Sample("loaded", "")])
as_command, as_function = plain("rewards", real), timed(baseline.rewards, real)
for preset in ("paper", "grounded"):
    seconds, megabytes = command("score", real, "--preset", preset, "--json")
    report(f"score 200 real traces, {preset}, command", seconds, as_command, megabytes)
    report(
        f"score 200 real traces, {preset}, Python",
        timed(score_file, real, preset=preset),
        as_function,
    )
    print(
        "  median programmatic reward:",
        round(statistics.median(r["programmatic"] for r in score_file(real, preset=preset)), 3),
    )

group = [
    Sample(row["question"], row["raw_output"], "The gold answer.") for row in real_traces()[:8]
]
with FakeServer(delay=0.2) as judge:
    times = []
    for number, choice in enumerate(({}, {}, {"concurrency": 1})):
        os.environ["HYPOGRAPH_CACHE"] = str(folder / str(number))
        times.append(
            timed(score, group, settings=Settings(base_url=judge.url, model="judge", **choice))
        )
report("judge a group of eight, 200 ms a call", times[1], times[2])

# The 8B's answer is the gold one, for the 3B's trace on the same question and on the next.
gold = {row["question"]: parse(row["raw_output"]).answer for row in rows("graph_8b")}
small = [row for row in rows("graph_3b") if not parse(row["raw_output"]).failure]
pairs = [
    (row, other)
    for row, following in zip(small, small[1:] + small[:1], strict=True)
    for other in (row, following)
]
scores = score(
    [Sample(row["question"], other["raw_output"], gold[row["question"]]) for row, other in pairs],
    judge="offline",
)
for part in ("correctness", "graph_utility", "grounding"):
    auc = roc_auc_score([row is other for row, other in pairs], [getattr(s, part) for s in scores])
    print(f"  own against another question's, {part}: AUC {auc:.3f} on {len(small)} questions")
