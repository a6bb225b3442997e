"""What a judge or an embedding API has answered, kept so that nothing is paid for twice."""

import sqlite3
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import closing

from harness.core.errors import HarnessError
from harness.core.locations import cache_folder
from harness.core.progress import Progress
from harness.core.records import content_hash
from harness.endpoints.address import find_address
from harness.endpoints.client import Client, connect
from harness.packs.settings import RemoteModel

_CONCURRENCY = 16
_LOCK_SECONDS = 60
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)

Ask = Callable[[Client, Sequence[str]], Awaitable[Mapping[str, bytes]]]
"""Gets the replies to a batch, keyed by their texts."""


def cached_replies(
    remote: RemoteModel,
    question: object,
    texts: Sequence[str],
    ask: Ask,
    batch: int,
    progress: Progress,
) -> list[bytes]:
    """Each text's reply, in order, or b"" if it got none. Batches are stored as they arrive."""
    scope = content_hash([remote.model, remote.public, question])
    path = cache_folder("replies") / f"{scope}.sqlite"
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
                address = find_address(remote.endpoint, remote.api_key_env)
                with connect(address, _CONCURRENCY) as client:
                    for replies in client.each(lambda some: ask(client, some), batches):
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
