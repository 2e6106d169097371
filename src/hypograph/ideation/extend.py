"""Adds the answer to one question of the user's to a run."""

from hypograph.files import PathLike
from hypograph.graph.writer import open_writer
from hypograph.reasoning.modes import ask, recorded_settings
from hypograph.settings import Settings


def ask_into(run: PathLike, question: str, *, settings: Settings | None = None) -> int:
    """Returns the new trace's number."""
    chosen = settings or Settings.load()
    with open_writer(run) as writer:
        trace = ask(question, settings=chosen)
        return writer.add(trace, "ask", settings=recorded_settings(chosen))[0]
