"""Putting settled forms into a request's messages."""

from bisect import bisect_left
from collections.abc import Sequence
from operator import attrgetter

from aurelio.adapters.wire.transcript import Transcript
from aurelio.core.memo import Memo
from aurelio.router.rewriting.context import Context
from aurelio.router.rewriting.slots import Slot

MEMO_BYTES = 4 << 20

_spliced: Memo[tuple[object, ...], bytes] = Memo(MEMO_BYTES)


def splice(transcript: Transcript, sent: list[bytes], context: Context, end: int) -> list[bytes]:
    """The messages before `end`, or none if all go as they came. `sent` is that of the context it copies."""
    if not context.totals.rewritten:
        return []
    items, slots = [*sent, *map(bytes, transcript.items_between(len(sent), end))], context.slots
    changed: dict[int, list[Slot]] = {index: [] for index in context.touched}
    for slot in slots[bisect_left(slots, min(changed, default=end), key=attrgetter("message")) :]:
        if slot.form.texts is not None and slot.message in changed:
            changed[slot.message].append(slot)
    for index, held in changed.items():
        if held or index < len(sent):
            items[index] = _item(transcript, index, held)
    return items


def _item(transcript: Transcript, index: int, changed: Sequence[Slot]) -> bytes:
    name: tuple[object, ...] = (transcript.wire.name, transcript.messages[index].mark)
    for slot in changed:
        name += (slot.answer and slot.answer.result.place, slot.form.texts)
    if (item := _spliced.get(name)) is None:
        [original] = transcript.items_between(index, index + 1)
        blocks = {s.answer.result.place: s.answer.blocks(s.form.texts or ()) for s in changed if s.answer}
        item = transcript.wire.splice(original, blocks) if blocks else bytes(original)
        _spliced.put(name, item, len(item))
    return item
