"""`import`, against one label at a time and a loop over all earlier vectors."""

import plain as baseline
from common import command, plain, real_traces, report, scratch, timed, write_rows
from synthetic import trace_rows

import hypograph
from hypograph.graph.writer import open_writer

folder = scratch()
real = write_rows(folder / "real.jsonl", real_traces())
seconds, megabytes = command("import", real, "--out", folder / "a")
report("import 200 real traces, command", seconds, plain("importing", real), megabytes)
baseline.embed("loaded")
hypograph.import_file(write_rows(folder / "one.jsonl", real_traces()[:1]), folder / "loaded")
report(
    "import 200 real traces, Python",
    timed(hypograph.import_file, real, folder / "b"),
    timed(baseline.importing, real),
)

traces = [hypograph.parse(row["raw_output"]) for row in trace_rows(13_000)]
with open_writer(folder / "large") as writer:

    def add(batch):
        writer.embed_ahead(batch)
        with writer.store.transaction():
            for trace in batch:
                writer.add(trace, "import")

    for start in range(0, len(traces), 1000):
        seconds = timed(add, traces[start : start + 1000])
        if start in (0, 6000, 12_000):
            report(
                f"merge 1,000 traces, reaching {len(writer.grouping.members):,} concepts", seconds
            )
