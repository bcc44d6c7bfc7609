"""Putting settled forms into a request's messages."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from operator import attrgetter

from aurelio.adapters.wire.transcript import Transcript
from aurelio.core.memo import Memo
from aurelio.router.rewriting.context import Context
from aurelio.router.rewriting.slots import Slot

MEMO_BYTES = 8 << 20
MESSAGE = attrgetter("message")

_spliced: Memo[tuple[object, ...], bytes] = Memo(MEMO_BYTES)


def splice(transcript: Transcript, sent: list[bytes], context: Context, end: int) -> list[bytes]:
    """The messages before `end`, or none if all go as they came. `sent` is that of the context it copies."""
    if not context.totals.rewritten:
        return []
    items, slots = [*sent, *map(bytes, transcript.items_between(len(sent), end))], context.slots
    for index in context.touched:
        held = slots[bisect_left(slots, index, key=MESSAGE) : bisect_right(slots, index, key=MESSAGE)]
        changed = [slot for slot in held if slot.form.texts is not None]
        if changed or index < len(sent):
            items[index] = _item(transcript, index, changed)
    return items


def _item(transcript: Transcript, index: int, changed: Sequence[Slot]) -> bytes:
    changes = {
        slot.answer.result.place: (slot.answer, slot.form.texts or ()) for slot in changed if slot.answer
    }
    name = (transcript.wire.name, transcript.messages[index].mark, *changes, *[s.form.texts for s in changed])
    if (item := _spliced.get(name)) is None:
        [original] = transcript.items_between(index, index + 1)
        blocks = {place: answer.blocks(texts) for place, (answer, texts) in changes.items()}
        item = transcript.wire.splice(original, blocks) if blocks else bytes(original)
        _spliced.put(name, item, len(item))
    return item
