"""What came before a new result: the same call, and where its lines were seen."""

import posixpath
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from aurelio.core.passage import Passage
from aurelio.core.tools import own_tool_name
from aurelio.middleware.context import VisibleText
from aurelio.rewrite.history import HistoryEntry, ToolResult, file_name, with_results
from aurelio.rewrite.visible import VisibleHistory, pointer_target, written_target

MAX_SOURCES = 24
LOOK_BACK = 200  # results, for the output of commands; reads of a file are found however far back
TELLING_CHARS = 20  # a shorter line occurs in many places
QUOTED_CHARS = 80


def same_file(one: str, other: str) -> bool:
    """Either may be relative. A false match costs nothing, since lines are compared as well."""
    if one == other:
        return bool(one)
    short, long = sorted((posixpath.normpath(path.replace("\\", "/")) for path in (one, other)), key=len)
    return short == long or long.endswith(f"/{short}")


def about(
    before: VisibleHistory, paths: Sequence[str], current: HistoryEntry | None = None
) -> list[tuple[HistoryEntry, ToolResult]]:
    """The reads and edits of those files, the latest first."""
    alike = before.naming(map(file_name, paths))
    return [
        (entry, entry.result)
        for entry in ([current, *alike] if current else alike)
        if entry.result
        and any(same_file(path, other) for path in paths for other in entry.result.intent.paths)
    ]


def same_call(one: ToolResult, other: ToolResult) -> bool:
    return one.call_digest is not None and one.call_digest == other.call_digest


def previous_request(before: VisibleHistory, result: ToolResult) -> HistoryEntry | None:
    """For a file, the latest read, or the latest whole read while that one is an outline or a stub."""
    if result.intent.action != "read":
        return before.latest_call(result, LOOK_BACK)
    reads = [(s, other) for s, other in about(before, result.intent.paths) if other.intent.action == "read"]
    whole = next((entry for entry, other in reads if not other.intent.ranged), None)
    if whole and whole.form.ways_back and whole.form.hidden:
        return whole
    return reads[0][0] if reads else None


def edit_failed(before: VisibleHistory, result: ToolResult) -> bool:
    """Whether the latest thing to happen to one of these files was an edit that did not apply."""
    for path in result.intent.paths:
        for _, latest in about(before, [path])[:1]:
            if latest.intent.action == "edit" and latest.failed:
                return True
    return False


def source_finder(before: VisibleHistory, entry: HistoryEntry) -> Callable[[Passage], list[VisibleText]]:
    """Stages pass on a passage's lines, so those of each are searched for once.

    Every new result needs one, and `cachetools.cached` takes about 0.03 ms to set up.
    """
    found: dict[int, list[VisibleText]] = {}

    def find(passage: Passage) -> list[VisibleText]:
        if (key := id(passage.lines)) not in found:
            found[key] = _sources(before, entry, passage)
        return found[key]

    return find


def _sources(before: VisibleHistory, entry: HistoryEntry, passage: Passage) -> list[VisibleText]:
    """The visible texts that this passage may repeat, the likeliest first."""
    if passage.kind == "file":
        return list(islice(_file_sources(before, entry, passage.source), MAX_SOURCES))
    outputs = [
        (earlier, other)
        for earlier, other in with_results(reversed(before.entries[-LOOK_BACK:]))
        if other.chars > 300
        and not other.intent.paths
        and own_tool_name(other.call.name) in (None, "aurelio_search")
    ]
    reruns = {earlier.key for earlier, other in outputs if entry.result and same_call(entry.result, other)}
    outputs.sort(key=lambda pair: pair[0].key not in reruns)
    # Most share nothing with it, which is quicker to find out than what their gaps are.
    telling = {line for line in passage.lines if len(line) > TELLING_CHARS}
    return [
        VisibleText(
            pointer_target(earlier),
            _output_place(earlier, shown, outputs),
            lines,
            same_call=earlier.key in reruns,
        )
        for earlier, other in outputs[:MAX_SOURCES]
        if not all(telling.isdisjoint(known.lines) for known in other.passages()) or not telling
        for shown, lines in _visible(earlier)
        if (shown.kind == "json") == (passage.kind == "json")
    ]


def _file_sources(before: VisibleHistory, current: HistoryEntry, path: str) -> Iterator[VisibleText]:
    writer = current if current.result and current.result.intent.written else None
    related, name = about(before, [path], writer), file_name(path)
    for entry, result in related:
        alike = sum(
            other.call.name == result.call.name for earlier, other in related if earlier is not current
        )
        which = f" (call {result.call.id})" if alike > 1 and entry is not current else ""
        verb = "read" if result.intent.action == "read" else f"{result.call.name} result"
        for shown, lines in _visible(entry) if entry is not current else ():
            if shown.kind == "file" and same_file(shown.source, path):
                yield VisibleText(
                    pointer_target(entry), f"the earlier {verb} of {name}{which}", lines, shown.first
                )
        for text in result.intent.written if result.intent.written and not result.failed else ():
            call = "this" if entry is current else "your"
            place = f"the text that {call} {result.call.name} call wrote to {name}{which}"
            yield VisibleText(written_target(entry), place, text.split("\n"))


def _output_place(
    entry: HistoryEntry, passage: Passage, outputs: Sequence[tuple[HistoryEntry, ToolResult]]
) -> str:
    result = next(other for earlier, other in outputs if earlier is entry)
    command = " ".join(passage.source.split())
    quoted = f" `{command}`" if 0 < len(command) <= QUOTED_CHARS else ""
    alike = sum(
        o.call.name == result.call.name and o.intent.command == result.intent.command for _, o in outputs
    )
    which = f" (call {result.call.id})" if alike > 1 or not quoted else ""
    return f"the earlier result of {result.call.name}{quoted}{which}"


def _visible(entry: HistoryEntry) -> Iterator[tuple[Passage, Sequence[str | None]]]:
    if not entry.result or not pointer_target(entry):
        return
    passages = entry.result.passages()
    # An upgraded adapter may split the result differently, and then the recorded gaps say nothing.
    if entry.form.hidden and entry.form.shape != tuple(len(passage.lines) for passage in passages):
        return
    for index, passage in enumerate(passages):
        lines: list[str | None] = list(passage.lines)
        for where, start, end, _ in entry.form.hidden:
            if where == index:
                lines[start:end] = [None] * (end - start)
        yield passage, lines
