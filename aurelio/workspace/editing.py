"""`aurelio_edit`: check every edit of a batch, write all the files or none, and say what changed."""

import os
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import msgspec

from aurelio.core.errors import InputError
from aurelio.core.store import Values
from aurelio.core.words import plural
from aurelio.workspace.anchors import Snapshots
from aurelio.workspace.checks import new_errors
from aurelio.workspace.document import MAX_FILE_BYTES, SourceFile, Splice
from aurelio.workspace.edits import REMOVING_FORMS, Edit, splices_for
from aurelio.workspace.files import Removal, check_unchanged, check_writable, removal, with_removals
from aurelio.workspace.locks import locked
from aurelio.workspace.moves import ReplacedLines
from aurelio.workspace.root import Root
from aurelio.workspace.transaction import Write, commit
from aurelio.workspace.view import View, within

MAX_EDITS = 200
MAX_SPLICES = 2000
MAX_ERRORS_SHOWN = 3
ENDS_SHOWN = 3
CHANGES_SHOWN = 20


class EditPlan(NamedTuple):
    before: SourceFile
    after: SourceFile
    changes: list[ReplacedLines]
    is_new: bool


class Editor:
    def __init__(self, root: Root, values: Values) -> None:
        self._root, self._values, self._snapshots = root, values, Snapshots(values)

    def edit(self, given: Sequence[object], dry_run: bool, room: int) -> str:
        try:
            edits = msgspec.convert(given, list[Edit])
        except (msgspec.ValidationError, UnicodeError) as error:
            raise InputError(f"Nothing was written. The edits are not well formed: {error}.") from error
        if not 0 < len(edits) <= MAX_EDITS:
            raise InputError(f"Give from 1 to {MAX_EDITS} edits.")
        by_file: dict[Path, dict[int, Edit]] = {}
        for number, edit in enumerate(edits, 1):
            by_file.setdefault(self._root.resolve(edit.path), {})[number] = edit
        targets = [self._root.resolve(edit.to) for edit in edits if edit.to]
        with locked([*by_file, *targets]):
            problems: list[str] = []
            removals = self._removals(by_file, problems)
            planned = [self._plan(path, numbered, problems) for path, numbered in by_file.items() if numbered]
            plans = [
                plan for plan in planned if plan and (plan.is_new or plan.after.data != plan.before.data)
            ]
            writes = {
                p.after.path: Write(p.after.path, None if p.is_new else p.before.data, p.after.data)
                for p in plans
            }
            try:
                final = with_removals(writes, removals, self._root)
            except InputError as error:
                problems.append(str(error))
            if problems:
                shown = within(problems, room - 200) or [problems[0][: room - 200]]
                more = [f"[and {len(problems) - len(shown)} more]"] if problems[len(shown) :] else []
                raise InputError("\n".join(["Nothing was written.", *shown, *more]))
            if not dry_run:
                commit(final, self._values, self._root.folder)
                self._record(plans, final)
        return self._reply([self._renamed(plan, removals) for plan in plans], removals, dry_run, room)

    def _removals(self, by_file: dict[Path, dict[int, Edit]], problems: list[str]) -> dict[Path, Removal]:
        """Takes the renames and deletions out of `by_file`."""
        removals = {}
        for path, numbered in by_file.items():
            removing = {
                n: numbered.pop(n) for n, edit in list(numbered.items()) if edit.form in REMOVING_FORMS
            }
            for number, edit in removing.items():
                try:
                    if len(removing) > 1 or (edit.delete and numbered):
                        raise InputError(f"Another edit names {edit.path} too. Keep one of them.")
                    removals[path] = removal(number, edit, self._root, self._snapshots)
                except InputError as error:
                    problems.append(f"Edit {number}: {error}")
        return removals

    def _plan(self, path: Path, edits: dict[int, Edit], problems: list[str]) -> EditPlan | None:
        name, known = self._root.name_of(path), len(problems)
        is_new = not os.path.lexists(path) and all(edit.is_whole for edit in edits.values())
        try:
            check_writable(path, name)
            before = SourceFile(path, name, b"") if is_new else SourceFile.load(path, name)
            if not is_new and any(edit.overwrite for edit in edits.values()):
                check_unchanged(path, name, before.data, self._snapshots, must_be_read=True)
            numbered: list[tuple[Splice, int]] = []
            for number, edit in edits.items():
                try:
                    numbered += [(splice, number) for splice in splices_for(edit, before, self._snapshots)]
                except InputError as error:
                    problems.append(f"Edit {number}, {name}: {error}")
            splices = _in_order(before, numbered)
            if len(problems) == known:
                return EditPlan(before, before.spliced(splices), _changes(before, splices), is_new)
        except InputError as error:
            problems.append(str(error))
        return None

    def _record(self, plans: list[EditPlan], writes: list[Write]) -> None:
        for plan in plans:
            self._snapshots.record_edit(plan.before, plan.after, plan.changes)
        for write in writes:
            if write.after is not None and (write.before is None or write.source):
                self._snapshots.record_read(write.path, write.after)

    def _renamed(self, plan: EditPlan, removals: dict[Path, Removal]) -> EditPlan:
        if (moved := removals.get(plan.after.path)) and moved.target:
            return plan._replace(
                after=SourceFile(moved.target, self._root.name_of(moved.target), plan.after.data)
            )
        return plan

    def _reply(self, plans: list[EditPlan], removals: dict[Path, Removal], dry_run: bool, room: int) -> str:
        if not (plans or removals):
            return "The files already read like that. Nothing was written."
        files = plural(len({*removals, *(plan.before.path for plan in plans)}), "file")
        name_of = self._root.name_of
        rows = [f"Dry run, nothing written. It would change {files}:" if dry_run else f"Changed {files}."]
        for _, path, _, target in removals.values():
            rows.append(f"# {name_of(path)} ({f'renamed to {name_of(target)}' if target else 'deleted'})")
        views = [View(plan.after, None if dry_run else self._snapshots) for plan in plans]
        for plan, view in zip(plans, views, strict=True):
            for line, detail in new_errors(plan.before, plan.after)[:MAX_ERRORS_SHOWN]:
                rows.append(f"New syntax error in {plan.after.name}{detail}:\n{view.row(line, 200)}")
        for plan, view in zip(plans, views, strict=True):
            rows += _changed_rows(plan, view)
        shown = within(rows, room - 100)
        return "\n".join(
            shown if len(shown) == len(rows) else [*shown, "[The other changes do not fit here]"]
        )


def _in_order(document: SourceFile, numbered: list[tuple[Splice, int]]) -> list[Splice]:
    """Insertions at one place keep the order in which they were given."""
    numbered = sorted(numbered, key=lambda item: item[0][:2])
    for (above, one), (below, other) in pairwise(numbered):
        if below.start < above.end or not document.text:
            line = document.line_at(below.start)
            raise InputError(
                f"Edits {one} and {other} overlap at {document.name}:{line}. Make them one edit."
            )
    splices = [splice for splice, _ in numbered]
    growth = sum(len(text) - (end - start) for start, end, text in splices)
    if len(splices) > MAX_SPLICES or len(document.text) + growth > MAX_FILE_BYTES:
        raise InputError(f"{document.name} would pass the limit of {MAX_SPLICES:,} changes or of 20 MB.")
    return splices


def _changes(document: SourceFile, splices: list[Splice]) -> list[ReplacedLines]:
    """The splices in whole lines. Those that share a line become one change."""
    changes: list[ReplacedLines] = []
    text = document.text
    for (start, end, new), line in zip(splices, document.lines_at([s.start for s in splices]), strict=True):
        whole = all(at == 0 or text[at - 1] == "\n" for at in (start, end)) and new[-1:] in ("", "\n")
        partial = not whole and end < len(text)
        first, removed, added = line - 1, text.count("\n", start, end) + partial, new.count("\n") + partial
        if changes and (shared := changes[-1].first + changes[-1].removed - first) > 0:
            last = changes.pop()
            first, removed, added = last.first, last.removed + removed - shared, last.added + added - shared
        changes.append(ReplacedLines(first, removed, added))
    return changes


def _changed_rows(plan: EditPlan, view: View) -> Iterator[str]:
    """Lines that were added or removed come with their neighbours, to show that they fit."""
    yield f"# {plan.after.name} ({'new, ' * plan.is_new}{plural(len(plan.after.lines), 'line')})"
    shift = reached = 0
    for first, removed, added in plan.changes[:CHANGES_SHOWN]:
        context = int(removed != added)
        start = max(first + shift + 1 - context, reached + 1)
        reached = min(first + shift + added + context, len(plan.after.lines))
        if start <= reached:
            yield view.ends(start, reached, ENDS_SHOWN)
        shift += added - removed
    if more := len(plan.changes[CHANGES_SHOWN:]):
        yield f"[and {plural(more, 'more change')}]"
