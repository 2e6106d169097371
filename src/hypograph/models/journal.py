"""Keeps finished calls in SQLite, so that none is paid for twice."""

import json
import sqlite3
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from hypograph.files import PathLike, cache_folder
from hypograph.models.chat import Chat, OnText, Reply, Request
from hypograph.notices import notice

CALLS_TABLE = (
    "CREATE TABLE IF NOT EXISTS calls (digest TEXT PRIMARY KEY, owner INTEGER, reply TEXT NOT NULL)"
)


def open_cache(path: Path, table: str = CALLS_TABLE) -> sqlite3.Connection:
    """A database of results that can be made again, so a damaged one is started afresh."""
    path.parent.mkdir(parents=True, exist_ok=True)
    database = sqlite3.connect(path, timeout=30, isolation_level=None, check_same_thread=False)
    try:
        database.execute("PRAGMA journal_mode=WAL")
        database.execute("PRAGMA synchronous=NORMAL")
        database.execute(table)
        if database.execute("PRAGMA quick_check(1)").fetchone() == ("ok",):
            return database
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise
    database.close()
    path.unlink()
    notice(f"The cache {path} was damaged, and starts afresh.")
    return open_cache(path, table)


class JournaledChat:
    """Implements `Chat`. Only replies that pass `usable` are kept."""

    def __init__(
        self,
        chat: Chat,
        database: sqlite3.Connection,
        owner: int | None = None,
        usable: Callable[[Reply], bool] = lambda reply: True,
    ) -> None:
        self.name, self.source = chat.name, chat.source
        self._chat, self._database, self._owner, self._usable = chat, database, owner, usable

    async def complete(self, request: Request, on_text: OnText | None = None) -> Reply:
        digest = request.digest(f"{self.name} {self.source} {self._owner}")
        query = "SELECT reply FROM calls WHERE digest = ?"
        if kept := self._database.execute(query, (digest,)).fetchone():
            return Reply(**json.loads(kept[0]))
        reply = await self._chat.complete(request, on_text)
        if self._usable(reply):
            row = (digest, self._owner, json.dumps(asdict(reply)))
            self._database.execute("INSERT OR REPLACE INTO calls VALUES (?, ?, ?)", row)
        return reply


def shared_journal() -> sqlite3.Connection:
    """The finished calls of jobs that write no file of their own."""
    return open_cache(cache_folder("judge") / "calls.sqlite")


def journal_beside(out: PathLike) -> sqlite3.Connection:
    """The finished calls of the job that writes `out`."""
    return open_cache(Path(f"{out}.calls.sqlite"))
