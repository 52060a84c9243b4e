"""A study as one SQLite file."""

import json
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from swarmfit.study.work import Record

APPLICATION_ID, SCHEMA_VERSION = 0x53574654, 1
LOCK_SECONDS = 60
SCHEMA = (
    "CREATE TABLE settings (name TEXT PRIMARY KEY, description TEXT NOT NULL)",
    "CREATE TABLE optimizers (name TEXT PRIMARY KEY, description TEXT NOT NULL)",
    "CREATE TABLE problems (name TEXT PRIMARY KEY, description TEXT NOT NULL)",
    """CREATE TABLE runs (
        optimizer TEXT NOT NULL REFERENCES optimizers, problem TEXT NOT NULL REFERENCES problems,
        run INTEGER NOT NULL, seed INTEGER NOT NULL, software TEXT NOT NULL, seconds REAL NOT NULL,
        failure TEXT, fun REAL, violation REAL, nfev INTEGER NOT NULL, x BLOB, curve BLOB,
        PRIMARY KEY (problem, optimizer, run))""",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {SCHEMA_VERSION}",
)
# For each table of descriptions: what a row is called, and which runs depend on it.
DESCRIBED = {
    "settings": ("the {}", "? = 'study'"),
    "optimizers": ("the optimizer {!r}", "optimizer = ?"),
    "problems": ("the problem {!r}", "problem = ?"),
}
Descriptions = Mapping[str, Mapping[str, Any]]


class Store:
    """No connection outlives a call, so the file is whole and unlocked in between."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @contextmanager
    def transaction(self, *, writes: bool = False) -> Iterator[sqlite3.Connection]:
        address = f"{self.path.absolute().as_uri()}?mode={'rwc' if writes else 'rw'}"
        try:
            connection = sqlite3.connect(address, LOCK_SECONDS, isolation_level=None, uri=True)
            with closing(connection), connection:
                connection.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
                yield connection
        except sqlite3.DatabaseError as error:
            raise ValueError(
                f"{self.path} cannot be used as a study's store ({error}). Choose another file."
            ) from error

    def check_format(self, connection: sqlite3.Connection) -> None:
        if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
            raise ValueError(f"{self.path} is not a swarmfit study. Choose another file.")
        if connection.execute("PRAGMA user_version").fetchone()[0] > SCHEMA_VERSION:
            raise ValueError(f"{self.path} was written by a newer swarmfit. Upgrade to read it.")

    def admit(self, **tables: Descriptions) -> None:
        """Create the store or add to it. If anything contradicts a stored run, change nothing."""
        with self.transaction(writes=True) as connection:
            if not connection.execute("SELECT 1 FROM sqlite_master").fetchone():
                for statement in SCHEMA:
                    connection.execute(statement)
            self.check_format(connection)
            for table, descriptions in tables.items():
                stored, (title, depends) = read_descriptions(connection, table), DESCRIBED[table]
                for name, description in descriptions.items():
                    text = json.dumps(description)
                    change = name in stored and difference(stored[name], json.loads(text))
                    # Where every run failed, the user's repair contradicts no result.
                    query = f"SELECT 1 FROM runs WHERE {depends} AND failure IS NULL"
                    if change and connection.execute(query, [name]).fetchone():
                        raise ValueError(
                            f"{self.path} holds runs with other settings: {title.format(name)} "
                            f"had {change}. Use the same settings, or store this study elsewhere."
                        )
                    connection.execute(
                        f"INSERT INTO {table} VALUES (?, ?) "
                        "ON CONFLICT (name) DO UPDATE SET description = excluded.description",
                        [name, text],
                    )

    def descriptions(self) -> dict[str, dict[str, Any]]:
        with self.transaction() as connection:
            self.check_format(connection)
            return {table: read_descriptions(connection, table) for table in DESCRIBED}

    def add(self, records: Sequence[Record]) -> None:
        """A run takes the place of a failed attempt, and never of a result."""
        with self.transaction(writes=True) as connection:
            connection.executemany(
                "DELETE FROM runs "
                "WHERE optimizer = ? AND problem = ? AND run = ? AND failure IS NOT NULL",
                [record[:3] for record in records],
            )
            places = ", ".join("?" * len(Record._fields))
            connection.executemany(f"INSERT OR IGNORE INTO runs VALUES ({places})", records)

    def rows(self, query: str, *parameters: object) -> Iterator[Any]:
        with self.transaction() as connection:
            yield from connection.execute(query, parameters)


def read_descriptions(connection: sqlite3.Connection, table: str) -> dict[str, Any]:
    rows = connection.execute(f"SELECT name, description FROM {table} ORDER BY rowid")
    return {name: json.loads(text) for name, text in rows}


def difference(stored: Mapping[str, Any], given: Mapping[str, Any]) -> str | None:
    for key in {**stored, **given}:
        old, new = stored.get(key), given.get(key)
        if old == new or (key in ("values", "code") and None in (old, new)):
            continue
        # Another CPU may round differently.
        if key == "values" and len(old) == len(new) and np.allclose(old, new, 1e-9, 0):  # type: ignore[arg-type]
            continue
        return f"other {key}" if key in ("values", "code", "bounds") else f"{key} {old}, not {new}"
    return None
