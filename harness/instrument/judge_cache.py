"""What a judge or an embedding API has answered, kept so that nothing is paid for twice."""

import sqlite3
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from harness.core.errors import HarnessError
from harness.core.locations import cache_folder
from harness.core.progress import Progress
from harness.core.records import content_hash
from harness.endpoints.caller import Caller
from harness.instrument.remote_part import RemotePart
from harness.packs.settings import RemoteModel

_LOCK_SECONDS = 60
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)

Ask = Callable[[Caller, Sequence[str]], AsyncIterator[Mapping[str, bytes]]]
"""Yields the replies to a batch, keyed by their texts, as soon as each is paid for."""


def cached_replies(
    part: RemotePart,
    question: object,
    texts: Sequence[str],
    ask: Ask,
    batch: int,
    progress: Progress,
) -> list[bytes]:
    """Each text's reply, in order, or b"" if it got none. Batches are stored as they arrive."""
    remote, path = part.remote, _path(part.remote, question)
    keys = {text: content_hash(text) for text in texts}
    try:
        with closing(sqlite3.connect(path, timeout=_LOCK_SECONDS)) as store:
            store.execute("CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, reply BLOB)")

            def stored(text: str) -> bytes | None:
                query = "SELECT reply FROM replies WHERE key = ?"
                return next((row[0] for row in store.execute(query, (keys[text],))), None)

            missing = sorted((text for text in keys if stored(text) is None), key=keys.__getitem__)
            batches = [missing[start : start + batch] for start in range(0, len(missing), batch)]
            done = len(keys) - len(missing)
            if batches:
                store.execute("PRAGMA user_version = 1")  # Pay for nothing that can't be kept.
                with part.connected() as caller:
                    for replies in caller.client.each_of_many(partial(ask, caller), batches):
                        rows = [(keys[text], reply) for text, reply in replies.items()]
                        with store:
                            store.executemany("INSERT OR IGNORE INTO replies VALUES (?, ?)", rows)
                        progress(f"Asking {remote.model}", done := done + len(rows), len(keys))
            return [stored(text) or b"" for text in texts]
    except sqlite3.Error as error:
        remedy = (
            "Move that file away"
            if error.sqlite_errorcode & 0xFF in _DAMAGED
            else "Those that it holds are safe. See that it can be written and its disk has room"
        )
        raise HarnessError(
            f"Cannot keep replies in {path}: {error}. {remedy}, or set HARNESS_CACHE to another "
            "folder."
        ) from error


def uncached(remote: RemoteModel, question: object, texts: Sequence[str]) -> list[str]:
    """The distinct texts that have no reply yet."""
    known: set[str] = set()
    if (path := _path(remote, question)).exists():
        with suppress(sqlite3.Error), closing(sqlite3.connect(path)) as store:
            known = {key for (key,) in store.execute("SELECT key FROM replies")}
    return [text for text in set(texts) if text.strip() and content_hash(text) not in known]


def _path(remote: RemoteModel, question: object) -> Path:
    scope = content_hash([remote.model, remote.public, question])
    return cache_folder("replies") / f"{scope}.sqlite"
