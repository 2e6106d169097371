"""A run behind the live page: its current content, and the changes that the page may ask for."""

import threading
from pathlib import Path
from typing import Any

from hypograph.errors import HypographError, InputError, RunError
from hypograph.explorer.content import Content
from hypograph.graph import concepts
from hypograph.graph.run import Run
from hypograph.graph.writer import is_being_written
from hypograph.settings import Settings

_MAX_NOTE_CHARACTERS = 5000


class LiveRun:
    def __init__(self, folder: Path, settings: Settings) -> None:
        self._folder, self._settings = folder, settings
        # Content is slow to make and has its own connection, so that a status never waits for it.
        self._reader, self._watcher = Run(folder), Run(folder)
        self._reading, self._watching = threading.Lock(), threading.Lock()
        self._content: dict[str, Content] = {}
        self._asking: str | None = None
        self._outcome: dict[str, Any] | None = None

    def _version(self) -> str:
        with self._watching:
            return str(
                self._watcher.store.rows(
                    "SELECT (SELECT max(id) FROM traces), (SELECT max(id) FROM terms), "
                    "(SELECT count(*) + total(undone) FROM decisions), "
                    "(SELECT total(length(value)) FROM results WHERE kind != 'mark')"
                )
            )

    def get(self, name: str) -> Any:
        if name == "status":
            elsewhere = not self._asking and is_being_written(self._folder)
            return {
                "version": self._version(),
                "writing": elsewhere,
                "asking": self._asking,
                "outcome": self._outcome,
            }
        with self._reading, self._reader.store.transaction(write=False):
            if (version := self._version()) not in self._content:
                self._content = {version: Content(self._reader)}
            return self._content[version].get(name)

    def change(self, action: str, fields: dict[str, str]) -> None:
        match action, fields:
            case "merge", {"keep": keep, "other": other}:
                concepts.merge_concepts(self._folder, keep, other)
            case "split", {"alias": alias}:
                concepts.split_concept(self._folder, alias)
            case "undo", _:
                concepts.undo_decision(self._folder)
            case "mark", {"id": key, "state": "starred" | "dismissed" | "" as state, "note": note}:
                if len(note) > _MAX_NOTE_CHARACTERS:
                    raise InputError(
                        f"A note holds {_MAX_NOTE_CHARACTERS:,} characters. Shorten it."
                    )
                with self._watching:
                    self._watcher.store.keep_result("mark", key, {"state": state, "note": note})
            case "ask", {"question": question}:
                self._ask(question)
            case "expand", {"concept": label}:
                from hypograph.ideation.strategies import expansion

                with self._watching:
                    topic = self._watcher.topic
                self._ask(expansion(topic, label))
            case _:
                raise InputError("The page asked for something unknown. Reload it.")

    def _ask(self, question: str) -> None:
        from hypograph.ideation.extend import ask_into
        from hypograph.reasoning.modes import check_question

        with self._watching:
            if self._asking or is_being_written(self._folder):
                raise RunError(
                    "The run is being written, so a new question must wait until that ends."
                )
            self._asking, self._outcome = check_question(question), None

        def answer() -> None:
            try:
                self._outcome = {"trace": ask_into(self._folder, question, settings=self._settings)}
            except (HypographError, OSError) as error:
                self._outcome = {"error": str(error)}
            finally:
                self._asking = None

        threading.Thread(target=answer, daemon=True).start()
