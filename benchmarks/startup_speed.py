"""Start-up, and the parser on runaway replies."""

from common import command, real_traces, report, scratch, timed, write_rows

import hypograph

folder = scratch()
rows = real_traces()[:10]
hypograph.import_file(write_rows(folder / "in.jsonl", rows), folder / "run")
for arguments in (
    ["--help"],
    *([name, folder / "run"] for name in ("export", "concepts", "hypotheses")),
):
    report(f"hypograph {arguments[0]}", min(command(*arguments)[0] for _ in range(5)))

whole = rows[0]["raw_output"]
for filler in ("word ", "(", "T (a), ", "<graph>", "</think>", "\\beta", '"'):
    for tag in ("<graph>", "<graph_json>", "</think>"):
        texts = (
            whole.replace(tag, tag + filler * (size // len(filler))) for size in (10**6, 10**7)
        )
        small, large = (timed(hypograph.parse, text) for text in texts)
        report(f"parse 10 MB of {filler!r} after {tag}; 1 MB: {small:.2f} s", large)
