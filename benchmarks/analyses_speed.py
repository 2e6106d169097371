"""`analyze run` against plain NetworkX loops, and `hypotheses`, at three sizes."""

import numpy as np
import plain as baseline
from common import command, report, scratch, timed, write_rows
from synthetic import trace_rows

import hypograph

folder = scratch()
for traces in (230, 1900, 21_000):
    run = folder / str(traces)
    concepts = hypograph.import_file(
        write_rows(folder / "in.jsonl", trace_rows(traces)), run
    ).concepts
    slow, size = None, f"{concepts:,} concepts"
    if traces == 230:
        with hypograph.Run(run) as opened:
            graph = opened.graph()
            links = [(link.source, link.relation, link.target, link.born) for link in graph.links]
            born = np.array([concept.born for concept in graph.concepts])
            slow = timed(baseline.analyses, links, born, opened.vectors(graph), traces)
        size += f", {len(links):,} edges"
        hypograph.analyze_run([run])
        report(f"analyze run, {size}, Python", timed(hypograph.analyze_run, [run]), slow)
    seconds, megabytes = command("analyze", "run", run, "--no-figures")
    report(f"analyze run, {size}, command", seconds, slow, megabytes)
    seconds, megabytes = command("hypotheses", run)
    report(f"hypotheses, {size}, command", seconds, None, megabytes)
