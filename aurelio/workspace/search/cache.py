"""Results of earlier searches, cached under the hash of a file's bytes, so they are never stale."""

from collections.abc import Callable, Hashable, Sized
from typing import Any, TypeVar

from aurelio.core.memo import Memo
from aurelio.workspace.document import SourceFile
from aurelio.workspace.root import Root

MAX_BYTES = 32 * 2**20
BYTES_PER_FILE_BYTE = 5  # its bytes, its text and its lines
BYTES_PER_ITEM = 250

Items = TypeVar("Items", bound=Sized)

_memo: Memo[Hashable, Any] = Memo(MAX_BYTES)


def load(root: Root, name: str) -> SourceFile:
    """The file is always read. If it is as it was, its lines need not be split again."""
    document = SourceFile.load(root.resolve(name), name)
    key, size = (document.path, name, document.digest), len(document.data) * BYTES_PER_FILE_BYTE
    known: SourceFile | None = _memo.get(key)
    if known is None and size < MAX_BYTES / 4:
        _memo.put(key, document, size)
    return known or document


def cached(document: SourceFile, name: Hashable, compute: Callable[[], Items]) -> Items:
    key = (document.name, document.digest, name)
    items: Items | None = _memo.get(key)
    if items is None:
        items = compute()
        _memo.put(key, items, len(items) * BYTES_PER_ITEM)
    return items
