"""What came before a new result: where its lines were seen, and whether it was asked for already."""

import posixpath
from collections.abc import Iterator, Sequence
from itertools import islice

from aurelio.core.passage import Passage
from aurelio.core.records import recall_id
from aurelio.core.tools import RECALL_TOOL, own_tool_name
from aurelio.middleware.surroundings import Shown
from aurelio.router.rewriting.context import Context, sight, written_sight
from aurelio.router.rewriting.slots import Answer, Slot, answered, file_name

MAX_SOURCES = 24
LOOK_BACK = 200  # results, for the output of commands; reads of a file are found however far back
FOLLOW_UP_TURNS = 3  # a call this soon after a pointer is asking for what it stands for
TELLING_CHARS = 20  # a shorter line occurs in many places
QUOTED_CHARS = 80


def same_file(one: str, other: str) -> bool:
    """Either may be relative. A false match costs nothing, since lines are compared as well."""
    if one == other:
        return bool(one)
    short, long = sorted((posixpath.normpath(path.replace("\\", "/")) for path in (one, other)), key=len)
    return short == long or long.endswith(f"/{short}")


def about(before: Context, paths: Sequence[str], current: Slot | None = None) -> list[tuple[Slot, Answer]]:
    """The reads and edits of those files, the latest first."""
    alike = before.naming(map(file_name, paths))
    return [
        (slot, slot.answer)
        for slot in ([current, *alike] if current else alike)
        if slot.answer and any(same_file(path, other) for path in paths for other in slot.answer.intent.paths)
    ]


def same_call(one: Answer, other: Answer) -> bool:
    if one.call.name != other.call.name:
        return False
    # Some agents have the model describe each command afresh.
    if one.call.name in one.agent.shell_tools and one.intent.command:
        return one.intent.command == other.intent.command
    return one.call.arguments == other.call.arguments


def previous_request(before: Context, answer: Answer) -> Slot | None:
    """For a file, the latest read, or the latest whole read while that one is an outline or a stub."""
    if answer.intent.action != "read":
        return next(
            (s for s, other in answered(reversed(before.slots[-LOOK_BACK:])) if same_call(answer, other)),
            None,
        )
    reads = [(s, other) for s, other in about(before, answer.intent.paths) if other.intent.action == "read"]
    whole = next((slot for slot, other in reads if not other.intent.ranged), None)
    if whole and whole.form.ways_back and whole.form.hidden:
        return whole
    return reads[0][0] if reads else None


def refetched_stage(before: Context, slot: Slot, answer: Answer) -> str:
    """The stage whose hidden text this result asks for again, if it does."""
    if own_tool_name(answer.call.name) == RECALL_TOOL:
        wanted = answer.call.text("id")
        source = next(
            (s for s in before.slots if s.form.hidden and wanted.startswith(recall_id(s.key))), None
        )
        return source.form.hidden[-1][3] if source else ""
    previous = previous_request(before, answer)
    if not previous or not previous.answer or not previous.form.hidden:
        return ""
    stage = _stage_that_hid(previous, previous.answer, answer)
    if answer.intent.action == "read" and stage != "dedup":
        return stage
    related = (
        about(before, answer.intent.paths)
        if answer.intent.action == "read"
        else answered(before.slots[-LOOK_BACK:])
    )
    since = [other for later, other in related if later.message > previous.message]
    # After an edit, the model is checking its work, not asking for what it missed.
    if any(other.intent.action == "edit" for other in since):
        return stage if stage != "dedup" and previous.answer.texts == answer.texts else ""
    return stage if stage != "dedup" or slot.turn - previous.turn <= FOLLOW_UP_TURNS else ""


def _stage_that_hid(slot: Slot, hider: Answer, answer: Answer) -> str:
    """Of lines that the new answer brings."""
    if not answer.intent.ranged or answer.call.arguments == hider.call.arguments or not slot.form.shape:
        return slot.form.hidden[-1][3]
    brought = {line for passage in answer.passages() for line in passage.lines if len(line) > TELLING_CHARS}
    passages = hider.passages()
    hidden = (gap for gap in slot.form.hidden if gap[0] < len(passages))
    return next(
        (stage for at, start, end, stage in hidden if brought.intersection(passages[at].lines[start:end])), ""
    )


def edit_failed(before: Context, answer: Answer) -> bool:
    """Whether the latest thing to happen to one of these files was an edit that did not apply."""
    for path in answer.intent.paths:
        for _, latest in about(before, [path])[:1]:
            if latest.intent.action == "edit" and latest.failed:
                return True
    return False


def sources(before: Context, slot: Slot, passage: Passage) -> list[Shown]:
    """The visible texts that this passage may repeat, the likeliest first."""
    if passage.kind == "file":
        return list(islice(_file_sources(before, slot, passage.source), MAX_SOURCES))
    outputs = [
        (earlier, other)
        for earlier, other in answered(reversed(before.slots[-LOOK_BACK:]))
        if other.chars > 300
        and not other.intent.paths
        and own_tool_name(other.call.name) in (None, "aurelio_search")
    ]
    outputs.sort(key=lambda pair: not (slot.answer and same_call(slot.answer, pair[1])))
    # Most share nothing with it, which is quicker to find out than what their gaps are.
    telling = {line for line in passage.lines if len(line) > TELLING_CHARS}
    return [
        Shown(sight(earlier), _output_place(earlier, shown, outputs), lines)
        for earlier, other in outputs[:MAX_SOURCES]
        if not all(telling.isdisjoint(known.lines) for known in other.passages()) or not telling
        for shown, lines in _visible(earlier)
        if (shown.kind == "json") == (passage.kind == "json")
    ]


def _file_sources(before: Context, current: Slot, path: str) -> Iterator[Shown]:
    writer = current if current.answer and current.answer.intent.written else None
    related, name = about(before, [path], writer), file_name(path)
    for slot, answer in related:
        alike = sum(
            other.call.name == answer.call.name for earlier, other in related if earlier is not current
        )
        which = f" (call {answer.call.id})" if alike > 1 and slot is not current else ""
        verb = "read" if answer.intent.action == "read" else f"{answer.call.name} result"
        for shown, lines in _visible(slot) if slot is not current else ():
            if shown.kind == "file" and same_file(shown.source, path):
                yield Shown(sight(slot), f"the earlier {verb} of {name}{which}", lines, shown.first)
        for text in answer.intent.written if answer.intent.written and not answer.failed else ():
            call = "this" if slot is current else "your"
            place = f"the text that {call} {answer.call.name} call wrote to {name}{which}"
            yield Shown(written_sight(slot), place, text.split("\n"))


def _output_place(slot: Slot, passage: Passage, outputs: Sequence[tuple[Slot, Answer]]) -> str:
    answer = next(other for earlier, other in outputs if earlier is slot)
    command = " ".join(passage.source.split())
    quoted = f" `{command}`" if 0 < len(command) <= QUOTED_CHARS else ""
    alike = sum(
        o.call.name == answer.call.name and o.intent.command == answer.intent.command for _, o in outputs
    )
    which = f" (call {answer.call.id})" if alike > 1 or not quoted else ""
    return f"the earlier result of {answer.call.name}{quoted}{which}"


def _visible(slot: Slot) -> Iterator[tuple[Passage, Sequence[str | None]]]:
    if not slot.answer or not sight(slot):
        return
    passages = slot.answer.passages()
    # An upgraded adapter may split the result differently, and then the recorded gaps say nothing.
    if slot.form.hidden and slot.form.shape != tuple(len(passage.lines) for passage in passages):
        return
    for index, passage in enumerate(passages):
        lines: list[str | None] = list(passage.lines)
        for where, start, end, _ in slot.form.hidden:
            if where == index:
                lines[start:end] = [None] * (end - start)
        yield passage, lines
