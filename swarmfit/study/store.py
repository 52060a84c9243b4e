"""A study as one SQLite file."""

import errno
import json
import math
import os
import sqlite3
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import quote

import numpy as np

from swarmfit.engine.contract import MOST_OBJECTIVES
from swarmfit.engine.identity import Witnesses, check_trials, differing_setting
from swarmfit.engine.problem import MOST_DIMENSIONS
from swarmfit.errors import InputError
from swarmfit.study import members
from swarmfit.study.references import REFERENCE_KEYS, references
from swarmfit.study.work import StoredRun

APPLICATION_ID, SCHEMA_VERSION = 0x53574654, 2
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
)
# Upgrades schema 1. The only other change is that a problem may have its own budget.
MIGRATION = (
    """CREATE TABLE IF NOT EXISTS fronts (
        optimizer TEXT NOT NULL, problem TEXT NOT NULL, run INTEGER NOT NULL,
        fun BLOB NOT NULL, x BLOB NOT NULL, earlier BLOB NOT NULL,
        PRIMARY KEY (problem, optimizer, run),
        FOREIGN KEY (problem, optimizer, run) REFERENCES runs)""",
    f"PRAGMA user_version = {SCHEMA_VERSION}",
)
MOST_ROWS = {
    "settings": 1,
    "optimizers": members.MOST_MEMBERS["optimizer"],
    "problems": members.MOST_MEMBERS["problem"],
    "runs": members.MOST_RUNS_IN_ALL,
}
MOST_CURVE_POINTS = 1000
# SQLite lets any column hold any type.
UNSOUND_RUN = """
    SELECT rowid FROM runs WHERE problem = :problem AND (
        typeof(run) = 'integer' AND run >= 0 AND run < :runs
        AND typeof(seed) = 'integer' AND typeof(nfev) = 'integer'
        AND typeof(software) = 'text' AND typeof(seconds) = 'real'
        AND typeof(failure) IN ('null', 'text')
        AND typeof(fun) IN ('null', 'real') AND typeof(violation) IN ('null', 'real')
        AND (x IS NULL OR typeof(x) = 'blob' AND length(x) = 8 * :dim)
        AND (curve IS NULL OR typeof(curve) = 'blob' AND length(curve) = 8 * :points)
    ) IS NOT TRUE"""
UNSOUND_FRONT = """
    SELECT runs.rowid FROM runs LEFT JOIN fronts AS it USING (problem, optimizer, run)
    WHERE problem = :problem AND (
        failure NOTNULL AND it.fun IS NULL OR failure IS NULL AND typeof(violation) = 'real'
        AND typeof(it.fun) = 'blob' AND typeof(it.x) = 'blob' AND typeof(earlier) = 'blob'
        AND length(it.fun) % (8 * :objectives) = 0 AND length(it.fun) <= 8 * :objectives * :size
        AND length(it.x) * :objectives = length(it.fun) * :dim
        AND length(earlier) = 8 * :objectives * :size * (:points - 1)
    ) IS NOT TRUE"""

LOCK_SECONDS = 60
MOST_CELL_BYTES = 400 * MOST_DIMENSIONS  # The widest problem's bounds and witnesses, as text.
WITNESSED_RUNS, MOST_WITNESS_COORDINATES = 3, 10_000
# For each table of descriptions: what a row is called, and which runs depend on it.
DESCRIBED = {
    "settings": ("the {}", "? = 'study'"),
    "optimizers": ("the optimizer {!r}", "optimizer = ?"),
    "problems": ("the problem {!r}", "problem = ?"),
}
Descriptions = Mapping[str, Mapping[str, Any]]
Tables = Mapping[str, Descriptions]


class Unsound(Exception):
    """A store fails its check. The message continues a sentence after the file's name."""


def execute(connection: sqlite3.Connection, statements: Sequence[str]) -> None:
    for statement in statements:
        connection.execute(statement)


def read_descriptions(connection: sqlite3.Connection, table: str) -> dict[str, Any]:
    rows = connection.execute(f"SELECT name, description FROM {table} ORDER BY rowid")
    return {name: json.loads(text) for name, text in rows}


def check_identity(connection: sqlite3.Connection) -> None:
    if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise Unsound("is not a swarmfit study. Choose another file")
    if connection.execute("PRAGMA user_version").fetchone()[0] > SCHEMA_VERSION:
        raise Unsound("was written by a newer swarmfit. Upgrade to read it")


def check_counts(connection: sqlite3.Connection) -> None:
    for table, most in MOST_ROWS.items():
        if (count := connection.execute(f"SELECT COUNT(*) FROM {table}").fetchone()[0]) > most:
            raise Unsound(f"cannot hold {count:,} {table}: the limit of a study is {most:,}")


def check_whole(connection: sqlite3.Connection, size: int) -> None:
    """Check the whole file.

    The schema is checked before any table is read, since reading could run a view or a trigger.
    """
    with closing(sqlite3.connect(":memory:")) as model:
        has_fronts = any(name == "fronts" for _, name, *_ in _parts(connection))
        execute(model, SCHEMA + MIGRATION * has_fronts)
        if strange := _parts(connection) ^ _parts(model):
            kind, name, *_ = min(strange, key=str)
            raise damaged(f"its {kind} {name!r} is not as swarmfit writes it")
    pages = [connection.execute(f"PRAGMA page_{each}").fetchone()[0] for each in ("count", "size")]
    if size < math.prod(pages):
        raise damaged("it is cut short")
    check_counts(connection)
    if connection.execute("PRAGMA integrity_check(1)").fetchone()[0] != "ok":
        raise damaged("it fails SQLite's integrity check")
    try:
        _check_contents(connection, has_fronts)
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        raise damaged("a description cannot be read") from error


def damaged(cause: object) -> Unsound:
    return Unsound(f"is damaged: {cause}. Restore it from a copy, or choose another file")


def _parts(connection: sqlite3.Connection) -> set[tuple[Any, ...]]:
    rows = connection.execute("SELECT type, name, tbl_name, sql FROM sqlite_master")
    return {(*names, " ".join(str(statement).split())) for *names, statement in rows}


def _check_contents(connection: sqlite3.Connection, has_fronts: bool) -> None:
    settings = read_descriptions(connection, "settings")["study"]
    optimizers = read_descriptions(connection, "optimizers")
    problems = read_descriptions(connection, "problems")
    versions = connection.execute("SELECT DISTINCT software FROM runs")
    size = settings.get("front_size")
    sound = {
        "settings": _are_settings(settings) and (size is None or has_fronts),
        "optimizers": optimizers and all(map(_is_optimizer, optimizers, optimizers.values())),
        "problems": problems and all(map(_is_problem, problems, problems.values())),
        "objectives": all(_has_objectives(each, size is not None) for each in problems.values()),
        "versions": all(
            isinstance(version, str)
            for (text,) in versions
            for version in json.loads(text).values()
        ),
    }
    for part, is_sound in sound.items():
        if not is_sound:
            raise damaged(f"its {part} are not those of a study")
    if connection.execute("PRAGMA foreign_key_check").fetchone():
        raise damaged("a run belongs to no optimizer or problem")
    for name, problem in problems.items():
        sizes = {"runs": members.MOST_RUNS, "dim": problem["dim"], "points": len(settings["evals"])}
        sizes |= {"problem": name, "objectives": problem.get("objectives"), "size": size}
        for query in [UNSOUND_RUN, UNSOUND_FRONT] if size else [UNSOUND_RUN]:
            if row := connection.execute(query, sizes).fetchone():
                raise damaged(f"row {row[0]} of its runs holds a value of the wrong kind or size")
    if has_fronts and not size and connection.execute("SELECT 1 FROM fronts").fetchone():
        raise damaged("it holds fronts, though its problems have one objective")


def _is_count(value: Any, most: float, least: int = 1) -> bool:
    return type(value) is int and least <= value <= most


def _are_settings(settings: Any) -> bool:
    evals, budget = settings["evals"], settings["max_evals"] or settings["max_iter"]
    size = settings.get("front_size")
    return (
        _is_count(settings["seed"], math.inf, least=0)
        and (evals[0] == 1 if size is None else _is_count(size, members.MOST_FRONT_SIZE))
        and len(evals) <= MOST_CURVE_POINTS
        and all(_is_count(each, members.MOST_EVALS) for each in [*evals, budget])
        and evals == sorted(set(evals))
        and evals[-1] == budget
    )


def _is_optimizer(name: Any, description: Any) -> bool:
    check_trials(description.get("trials"))
    return isinstance(name, str) and isinstance(description["method"], str | None)


def _is_problem(name: Any, description: Any) -> bool:
    return (
        isinstance(name, str)
        and _is_count(description["dim"], MOST_DIMENSIONS)
        and isinstance(description["optimum"], float | None)
        and isinstance(description["probe"], bool)
        and _is_count(description.get("max_evals") or 1, members.MOST_EVALS)
        and all(isinstance(value, float) for value in description.get("values") or [])
        and all(_are_witnesses(run, description["dim"]) for run in description.get("witnesses", []))
    )


def _has_objectives(description: Any, several: bool) -> bool:
    if not several:
        return _is_count(description.get("objectives", 1), 1)
    count, maximize = description["objectives"], description["maximize"]
    return (
        _is_count(count, MOST_OBJECTIVES, least=2)
        and list(map(type, maximize)) == [bool] * count
        and not description["probe"]
        and references(description, None, maximize).items() <= description.items()
    )


def _are_witnesses(plain: Any, dim: int) -> bool:
    witnesses, standing = Witnesses.from_plain(plain), plain["standing"]
    [count] = witnesses.is_fair.shape
    shapes = witnesses.points.shape, witnesses.readings.shape
    return shapes == ((count, dim), (count, 2)) and list(map(type, standing)) == [float, float]


class Store:
    """No connection outlives a call, so the file is whole and unlocked in between."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @contextmanager
    def transaction(self, *, writes: bool = False) -> Iterator[sqlite3.Connection]:
        with self._connected(f"mode={'rwc' if writes else 'rw'}") as connection, connection:
            connection.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
            yield connection

    @contextmanager
    def _connected(self, options: str) -> Iterator[sqlite3.Connection]:
        address = f"{sqlite_uri(self.path.absolute())}?{options}"
        try:
            connection = sqlite3.connect(
                address, timeout=LOCK_SECONDS, isolation_level=None, uri=True
            )
            with closing(connection):
                connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MOST_CELL_BYTES)
                connection.execute("PRAGMA trusted_schema = OFF")
                connection.execute("PRAGMA cell_size_check = ON")
                yield connection
        # The last is raised where SQLite's own message quotes damaged text.
        except (sqlite3.DatabaseError, Unsound, UnicodeDecodeError) as error:
            raise explained(error, self.path) from error

    @property
    def size(self) -> int:
        return self.path.stat().st_size if self.path.exists() else 0

    def check(self) -> None:
        """Refuse anything but a whole study, or a file that is empty or not there yet."""
        if self.path.exists() and not self.path.is_file():
            raise InputError(f"{self.path} is not a file. Name one, such as study.sqlite.")
        if self.size > members.MOST_FILE_BYTES:
            raise InputError(
                f"{self.path} is too large for a study: it has {self.size / 1e9:,.1f} GB, "
                f"and the limit is {members.MOST_FILE_BYTES / 1e9:g} GB."
            )
        if not self.size:
            return
        # An ordinary connection would play back the journal of another program's database.
        with self._connected("mode=ro&immutable=1") as connection:
            # This reads the header even while a writer has yet to fill the pages that it counts.
            connection.execute("PRAGMA writable_schema = ON")
            check_identity(connection)
        with self.transaction() as connection:
            connection.execute("PRAGMA user_version")  # Takes the lock, and undoes a killed write.
            if self.size:
                check_whole(connection, self.size)

    def check_kind(self, front_size: int | None) -> None:
        """Refuse to put fronts beside best values, or the reverse."""
        with self.transaction() as connection:
            is_bound = connection.execute("SELECT 1 FROM runs WHERE failure IS NULL").fetchone()
            if is_bound and is_of_other_kind(connection, front_size):
                kind = "one objective" if front_size else "several objectives"
                raise self.refusal("settings", "study", f"problems with {kind}")

    def binding_descriptions(self, tables: Tables) -> dict[str, dict[str, Any]]:
        """The stored descriptions of these names that results depend on. They must all match."""
        with self.transaction() as connection:
            return {table: self._binding(connection, table, tables[table]) for table in tables}

    def _binding(
        self, connection: sqlite3.Connection, table: str, given: Descriptions
    ) -> dict[str, Any]:
        # If every run failed, the user's fix contradicts no stored result.
        query = f"SELECT 1 FROM runs WHERE {DESCRIBED[table][1]} AND failure IS NULL"
        binding = {
            name: stored
            for name, stored in read_descriptions(connection, table).items()
            if name in given and connection.execute(query, [name]).fetchone()
        }
        for name, old in binding.items():
            for free in REFERENCE_KEYS:  # No run depends on them, so a better one may be given.
                old.pop(free, None)
            new = {key: value for key, value in given[name].items() if key != "trials"}
            if key := differing_setting(old, new):
                is_long = isinstance(new[key], list)
                change = f"other {key}" if is_long else f"{key} {old[key]}, not {new[key]}"
                raise self.refusal(table, name, change)
        return binding

    def refusal(self, table: str, name: str, change: str) -> InputError:
        return InputError(
            f"{self.path} holds runs with other settings: {DESCRIBED[table][0].format(name)} "
            f"had {change}. Use the same settings, or store this study elsewhere."
        )

    def admit(self, tables: Tables) -> None:
        """Create the store or add to a checked one. A contradiction changes nothing."""
        with self.transaction(writes=True) as connection:
            is_new, front_size = not self.size, tables["settings"]["study"]["front_size"]
            execute(connection, SCHEMA * is_new + MIGRATION)
            self._binding(connection, "settings", tables["settings"])
            if not is_new and is_of_other_kind(connection, front_size):  # It holds only failures.
                execute(connection, [f"DELETE FROM {table}" for table in ("runs", *DESCRIBED)])
            for table, descriptions in tables.items():
                binding = self._binding(connection, table, descriptions)
                connection.executemany(
                    f"INSERT INTO {table} VALUES (?, ?) "
                    "ON CONFLICT (name) DO UPDATE SET description = excluded.description",
                    [
                        (name, json.dumps({**description, **binding.get(name, {})}))
                        for name, description in descriptions.items()
                    ],
                )
            check_counts(connection)

    def descriptions(self) -> dict[str, dict[str, Any]]:
        with self.transaction() as connection:
            return {table: read_descriptions(connection, table) for table in DESCRIBED}

    def add(self, records: Sequence[StoredRun], witnesses: Sequence[tuple[str, Any]]) -> None:
        """A run takes the place of a failed attempt, and never of a result."""
        with self.transaction(writes=True) as connection:
            connection.executemany(
                "DELETE FROM runs "
                "WHERE optimizer = ? AND problem = ? AND run = ? AND failure IS NOT NULL",
                [record[:3] for record in records],
            )
            places = ", ".join("?" * (len(StoredRun._fields) - 1))
            runs = [record[:-1] for record in records]
            connection.executemany(f"INSERT OR IGNORE INTO runs VALUES ({places})", runs)
            fronts = [(*record[:3], *record.front) for record in records if record.front]
            connection.executemany("INSERT OR IGNORE INTO fronts VALUES (?, ?, ?, ?, ?, ?)", fronts)
            for problem in dict(witnesses):
                add_witnesses(connection, problem, [it for of, it in witnesses if of == problem])

    def rows(self, query: str, *parameters: object) -> Generator[Any, None, None]:
        with self.transaction() as connection:
            yield from connection.execute(query, parameters)


def is_of_other_kind(connection: sqlite3.Connection, front_size: int | None) -> bool:
    stored = read_descriptions(connection, "settings")["study"]
    return (stored.get("front_size") is None) != (front_size is None)


def add_witnesses(connection: sqlite3.Connection, problem: str, offered: list[Any]) -> None:
    """Keep the witnesses of the best runs, which are the likeliest to avoid any penalty."""
    query = "SELECT description FROM problems WHERE name = ?"
    description = json.loads(connection.execute(query, [problem]).fetchone()[0])
    kept = description.get("witnesses", [])
    most = np.clip(MOST_WITNESS_COORDINATES // np.size(offered[0]["points"]), 1, WITNESSED_RUNS)
    leading = sorted(kept + offered, key=lambda run: run["standing"])[:most]
    if leading != kept:
        text = json.dumps(description | {"witnesses": leading})
        connection.execute("UPDATE problems SET description = ? WHERE name = ?", [text, problem])


def sqlite_uri(path: PurePath) -> str:
    """`as_uri` makes a network share's server the URI's host, which SQLite refuses."""
    return "file:///" + quote(os.fsencode(path.as_posix().removeprefix("/")), safe="/:")


def explained(error: Exception, path: Path) -> Exception:
    """Translate an error from the file, telling a failing disk from a damaged store."""
    # The low byte is the kind of error, and the rest its detail.
    match getattr(error, "sqlite_errorcode", 0) & 0xFF:
        case sqlite3.SQLITE_FULL:
            return OSError(errno.ENOSPC, "No space left for the study's next runs", str(path))
        case sqlite3.SQLITE_IOERR:
            return OSError(errno.EIO, "The disk failed or is full. Stored runs are kept", str(path))
        case sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_READONLY | sqlite3.SQLITE_PERM:
            reason = f"Cannot be used as a study's store ({error}). Check the permissions"
            return OSError(errno.EACCES, reason, str(path))
        case sqlite3.SQLITE_BUSY:
            return OSError(errno.EBUSY, "Another program keeps the study locked", str(path))
        case sqlite3.SQLITE_NOTADB:
            return InputError(
                f"{path} is not a swarmfit study, nor any SQLite file. Choose another file."
            )
        case sqlite3.SQLITE_CORRUPT:
            error = damaged("it is cut short, or parts of it are overwritten")
        case _ if isinstance(error, UnicodeDecodeError) or str(error).startswith(
            "Could not decode"
        ):
            error = damaged("some of its text is not UTF-8")
        case _ if isinstance(error, sqlite3.Error):
            error = damaged(error)
    return InputError(f"{path} {error}.")
