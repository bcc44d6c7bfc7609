"""`aurelio_search`: definitions first, then usages by the definition around them, within a budget.

Nothing is indexed, so a search sees the files as they are at that moment.
"""

from aurelio.core.errors import InputError
from aurelio.core.store import Values
from aurelio.core.words import plural
from aurelio.workspace.anchors import Snapshots
from aurelio.workspace.root import Root
from aurelio.workspace.scan import MAX_SECONDS
from aurelio.workspace.search.definitions import DefinitionBlocks, find_definitions
from aurelio.workspace.search.findings import Findings, Query
from aurelio.workspace.search.names import find_files, listing
from aurelio.workspace.search.usages import Usages
from aurelio.workspace.view import cost, within

__all__ = ["Query", "search"]

BUDGET_CHARS = 14_000
LEFT_OUT_CHARS = 700
NOTES_CHARS = 400
DEFINITION_SHARE = 0.7


def search(root: Root, values: Values, query: Query, room: int) -> str:
    query.check()
    room = min(room, BUDGET_CHARS) - LEFT_OUT_CHARS - NOTES_CHARS - len(query.text)
    if query.kind == "files":
        return listing(query.text, find_files(root, query.text, query.scope), room)
    try:
        return _search(root, values, query, room)
    except TimeoutError as error:
        raise InputError(f"The pattern took over {MAX_SECONDS} s on one file. Simplify it.") from error


def _search(root: Root, values: Values, query: Query, room: int) -> str:
    findings = Findings(root, query)
    found, unparsed = (
        find_definitions(findings) if findings.kind == "symbol" and not query.either else ([], 0)
    )
    guessed_wrong = not found and (findings.owner or not findings.matches)
    if findings.kind == "symbol" and not query.kind and guessed_wrong:
        return _search(root, values, query._replace(kind="text"), room)
    if (
        not (findings.matches or query.either)
        and findings.complete
        and findings.kind != "regex"
        and "|" in query.text.strip("| ")
    ):
        return _search(root, values, query._replace(either=True), room)

    blocks = DefinitionBlocks(root, values, query.conversation)
    rows = list(blocks.rows(found, int(room * DEFINITION_SHARE)))
    usages = Usages(findings, Snapshots(values), blocks.covered, query.context)
    rows += usages.rows(room - sum(map(cost, rows)))

    totals = [f"{plural(sum(usages.counts.values()), 'line')} in {plural(len(usages.counts), 'file')}"]
    if findings.kind == "symbol" and not query.either:
        more = f" (perhaps more in {plural(unparsed, 'file')})" if unparsed else ""
        totals.insert(0, plural(len(found), "definition") + more)
    if usages.left_out:
        listed = within(usages.left_out, LEFT_OUT_CHARS)
        if unlisted := len(usages.left_out) - len(listed):
            listed.append(plural(unlisted, "more file"))
        rows.append(f"[Left out, with the number of lines: {', '.join(listed)}. Give one as the scope]")
    if not findings.complete:
        rows.append("[The search stopped at its limit of time or size. Narrow the scope]")
    kind = findings.kind + ", any of them" * query.either
    return "\n".join([f"# {query.text} ({kind}): {', '.join(totals)}", *rows])
