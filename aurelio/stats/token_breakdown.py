"""How a request's tokens divide among system prompt, tools, results and everything else."""

from collections.abc import Sequence

from aurelio.adapters.wire.base import Message, texts_of
from aurelio.adapters.wire.transcript import Transcript
from aurelio.core.memo import Memo
from aurelio.core.tokens import count_tokens
from aurelio.rewrite.references import strings_in
from aurelio.rewrite.totals import Totals

NOTE = "said tokens"

_counts: Memo[int | str, int] = Memo(4 << 20)


def parts_of(transcript: Transcript, results: Totals) -> dict[str, int]:
    system, other = _history_tokens(transcript)
    result_tokens = results.measured_tokens
    for key, texts in results.unmeasured.items():
        if (tokens := _counts.get(key)) is None:
            _counts.put(key, tokens := sum(map(count_tokens, texts)), 0)
        result_tokens += tokens
    return {
        "system": _system_tokens(transcript) + system,
        "tools": transcript.tool_list.tokens,
        "results": result_tokens,
        "other": other,
    }


def _history_tokens(transcript: Transcript) -> tuple[int, int]:
    """Of its system messages and of the others, without their results."""
    messages, known, lasting = transcript.messages, transcript.known, transcript.lasting
    start, sums = (len(known.messages), known.notes[NOTE]) if NOTE in known.notes else (0, (0, 0))
    if lasting.size:
        sums = lasting.notes[NOTE] = _with(sums, messages[start : len(lasting.messages)])
    return _with(sums, messages[len(lasting.messages) :])


def _with(sums: tuple[int, int], messages: Sequence[Message]) -> tuple[int, int]:
    system, other = sums
    for message in messages:
        if not (message.prose or message.calls):
            continue
        if (tokens := _counts.get(message.mark)) is None:
            _counts.put(message.mark, tokens := _said_tokens(message), 0)
        if message.role in ("system", "developer"):
            system += tokens
        else:
            other += tokens
    return system, other


def _system_tokens(transcript: Transcript) -> int:
    mark = transcript.fingerprint_of(transcript.wire.system_field)
    if (tokens := _counts.get(mark)) is None:
        tokens = sum(map(count_tokens, texts_of(transcript.field(transcript.wire.system_field))))
        _counts.put(mark, tokens, 0)
    return tokens


def _said_tokens(message: Message) -> int:
    arguments = (text for call in message.calls for text in (call.name, *strings_in(call.arguments)))
    return count_tokens("\n".join([message.prose, *arguments]))
