"""A run's SQLite database: its schema, its version and its transactions."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hypograph.errors import RunError
from hypograph.files import PathLike
from hypograph.models.journal import CALLS_TABLE

DATABASE_NAME = "run.sqlite"
# Each entry upgrades the format by one version. Released entries never change.
_MIGRATIONS = [
    f"""
    CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE traces (
        id INTEGER PRIMARY KEY, origin TEXT NOT NULL, parent INTEGER, model TEXT, mode TEXT,
        failure TEXT, prompt_tokens INTEGER, completion_tokens INTEGER, digest TEXT NOT NULL,
        created TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
    );
    CREATE INDEX traces_by_digest ON traces (digest);
    CREATE TABLE texts (
        trace INTEGER PRIMARY KEY, question TEXT NOT NULL, raw_output TEXT NOT NULL,
        details TEXT NOT NULL
    );
    CREATE TABLE terms (
        id INTEGER PRIMARY KEY, label TEXT NOT NULL, scope INTEGER NOT NULL, twin INTEGER,
        born INTEGER NOT NULL
    );
    CREATE TABLE vectors (term INTEGER PRIMARY KEY, vector BLOB NOT NULL);
    CREATE TABLE mentions (
        trace INTEGER NOT NULL, node TEXT NOT NULL, term INTEGER NOT NULL, aliases TEXT NOT NULL,
        PRIMARY KEY (trace, node)
    ) WITHOUT ROWID;
    CREATE TABLE statements (
        trace INTEGER NOT NULL, source INTEGER NOT NULL, relation TEXT NOT NULL,
        target INTEGER NOT NULL
    );
    CREATE TABLE decisions (
        id INTEGER PRIMARY KEY, action TEXT NOT NULL, terms TEXT NOT NULL, name TEXT,
        after_trace INTEGER NOT NULL, undone INTEGER NOT NULL DEFAULT 0
    );
    CREATE TABLE questions (
        id INTEGER PRIMARY KEY, text TEXT NOT NULL, kind TEXT NOT NULL, parent INTEGER,
        anchor INTEGER, trace INTEGER
    );
    CREATE TABLE failed_calls (
        question INTEGER NOT NULL, reason TEXT NOT NULL, tokens INTEGER NOT NULL,
        created TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
    );
    CREATE TABLE results (
        kind TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (kind, key)
    );
    {CALLS_TABLE}
    """
]


class Store:
    """Write-ahead logging lets any number of readers work while one process writes."""

    def __init__(self, folder: PathLike, create: bool = False) -> None:
        self.folder = Path(folder)
        path = self.folder / DATABASE_NAME
        if not create and not path.is_file():
            raise RunError(
                f"{self.folder} is not a run. Start one with: hypograph ideate TOPIC --out RUN"
            )
        self.database = sqlite3.connect(
            path, timeout=60, isolation_level=None, check_same_thread=False
        )
        try:
            self._migrate()
        except sqlite3.DatabaseError as error:
            self.close()
            raise RunError(
                f"Cannot open {path}: {error}. Check that the disk has room and the folder is "
                "writable, or restore the file from a copy."
            ) from None

    def _migrate(self) -> None:
        self.database.execute("PRAGMA synchronous=NORMAL")
        if (version := self.value("PRAGMA user_version")) == len(_MIGRATIONS):
            return
        if version > len(_MIGRATIONS):
            raise RunError(f"{self.folder} was saved by a newer Hypograph. Upgrade to open it.")
        self.database.execute("PRAGMA journal_mode=WAL")
        with self.transaction():
            for migration in _MIGRATIONS[self.value("PRAGMA user_version") :]:
                for statement in migration.split(";"):
                    self.database.execute(statement)
            self.database.execute(f"PRAGMA user_version={len(_MIGRATIONS)}")

    def close(self) -> None:
        self.database.close()

    @contextmanager
    def transaction(self, write: bool = True) -> Iterator[None]:
        """All or nothing for a writer, and one consistent moment for a reader. It may nest."""
        if self.database.in_transaction:
            yield
            return
        self.database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        with self.database:
            yield

    def rows(self, query: str, *arguments: object) -> list[Any]:
        return self.database.execute(query, arguments).fetchall()

    def value(self, query: str, *arguments: object) -> Any:
        row = self.database.execute(query, arguments).fetchone()
        return row[0] if row else None

    def insert(self, table: str, **columns: object) -> int:
        marks = ", ".join("?" * len(columns))
        query = f"INSERT OR REPLACE INTO {table} ({', '.join(columns)}) VALUES ({marks})"
        return self.database.execute(query, tuple(columns.values())).lastrowid or 0

    def setting(self, key: str) -> Any:
        return self.value("SELECT value FROM meta WHERE key = ?", key)

    def last_trace(self) -> int:
        return int(self.value("SELECT coalesce(max(id), 0) FROM traces"))

    def result(self, kind: str, key: str) -> Any:
        stored = self.value("SELECT value FROM results WHERE kind = ? AND key = ?", kind, key)
        return None if stored is None else json.loads(stored)

    def keep_result(self, kind: str, key: str, value: object) -> None:
        self.insert("results", kind=kind, key=key, value=json.dumps(value))
