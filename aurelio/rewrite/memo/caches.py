"""Decorators that cache the rewriter's pure functions, with each one's key and size."""

from typing import Any

from aurelio.core.memo import Memo, memoized

MEGABYTE = 1 << 20

LAYOUTS: Memo[Any, Any] = Memo(5 * MEGABYTE)

cached_layouts = memoized(LAYOUTS, key=lambda result: result, size=lambda result: 4 * result.chars)
cached_result = memoized(
    Memo(8 * MEGABYTE),
    key=lambda finder, message, found: finder.identity_of(found),
    size=lambda finder, message, found: message.size,
)
cached_item = memoized(
    Memo(4 * MEGABYTE),
    key=lambda transcript, index, changed: (
        transcript.wire.name,
        transcript.messages[index].mark,
        *[(entry.result.wire_result.place, entry.form.texts) for entry in changed],
    ),
    size=lambda transcript, index, changed: transcript.messages[index].size,
)
