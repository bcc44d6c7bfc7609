"""`aurelio show`: a request's results, before and after."""

import itertools
from collections.abc import Callable, Iterator
from typing import Annotated

import typer

from aurelio.cli.common import ConfigOption, new_app, open_services
from aurelio.cli.display import local_time, print_table, printable
from aurelio.core.errors import InputError
from aurelio.core.records import Form, RequestRecord, ResultRecord, recall_id
from aurelio.core.store import History, Store, form_of
from aurelio.core.words import plural
from aurelio.rewrite.explanations import explain

app = new_app()

LISTED = 20
PAGE = 200


@app.command()
def show(
    request: Annotated[
        str, typer.Argument(metavar="[last|ID]", help="`last` is the latest request that had new results.")
    ] = "last",
    listing: Annotated[
        bool, typer.Option("--list", help="List recent requests with their ids and titles.")
    ] = False,
    gateway: Annotated[
        bool, typer.Option("--gateway", help="Calls to MCP servers, in place of requests to a model.")
    ] = False,
    config: ConfigOption = None,
) -> None:
    """Print a request's new results, or the result of a call to an MCP server, before and after."""
    from aurelio.cli import show_calls

    with open_services(config) as services:
        store, history = services.store, services.store.history
        # Somebody who uses only the gateway has no requests to see.
        gateway = gateway or (not history.requests(None, limit=1) and show_calls.has_calls(store))
        if listing and gateway:
            show_calls.list_calls(store, LISTED)
            return
        if listing:
            _print_list(history, list(itertools.islice(requests_since(history, 0), LISTED)))
            if show_calls.has_calls(store):
                typer.echo("`aurelio show --gateway --list` has the calls to MCP servers.", err=True)
            return
        if found := show_calls.find(store, request, required=gateway):
            print(show_calls.title_of(found[0]))
            print_form(store, found[0].owner, found[0].key, found[1])
            return
        record = _find(history, request)
        moment = local_time(record.time, seconds=True)
        title = f"Request {record.id} at {moment}: {record.agent}, {record.model}, {record.paradigm}"
        print(printable(f"{title}, HTTP {record.status}, {plural(len(record.results), 'new result')}"))
        if task := _title(history, record):
            print(printable(f"Conversation: {task}"))
        if record.retry:
            print(
                f"The agent had sent this request before{f', as {record.retry_of}' * bool(record.retry_of)}."
            )
        for result in record.results:
            _print_result(services.store, record.owner, result)


def requests_since(history: History, since: float) -> Iterator[RequestRecord]:
    """Newest first."""
    before = None
    while page := history.requests(None, before=before, limit=PAGE):
        yield from (record for record in page if record.time >= since)
        if page[-1].time < since:
            return
        before = page[-1].id


def _print_list(history: History, records: list[RequestRecord]) -> None:
    titles = [_title(history, record) for record in records]
    head = ("Id", "Time", "Agent", "Status", "New results", "Before", "After", "Conversation")
    rows = [(*_row(record), title) for record, title in zip(records, titles, strict=True)]
    print_table(head, rows, ends_in_text=True)


def _title(history: History, record: RequestRecord) -> str:
    found = history.conversations_named(record.owner, [record.conversation])
    return found[record.conversation].label.title if found else ""


def _print_result(store: Store, owner: str, result: ResultRecord) -> None:
    if form := form_of(store, result):
        print_form(store, owner, result.key, form)
        for key, aged in form.aged.items():
            print_form(store, owner, key, aged)
    else:
        print(printable(f"\n{result.tool} {result.source}: its text has expired or was purged."))


def print_form(
    store: Store,
    owner: str,
    key: str,
    form: Form,
    excerpts: Callable[[str, str], tuple[str, str]] | None = None,
) -> None:
    stages = ", ".join(f"{stage} {-saved:+,}" for stage, saved in form.saved.items())
    stages = stages or ("sent whole" if form.texts is None else "rewritten")
    sizes = f"{form.tokens_before:,} -> {form.tokens_after:,} tokens ({stages})"
    typer.secho(printable(f"\n{form.tool} {form.source}".rstrip() + f": {sizes}"), bold=True)
    print(printable(explain(form)))
    original = store.results.original(owner, recall_id(key))
    before, after = original.text if original else "(not kept)", "\n".join(form.texts or ())
    if excerpts:
        before, after = excerpts(before, after)
    sides = {"before and after": before} if form.texts is None else {"before": before, "after": after}
    for title, text in sides.items():
        typer.secho(f"--- {title}", fg="cyan")
        print(printable(text))


def _find(history: History, wanted: str) -> RequestRecord:
    if wanted != "last":
        if record := history.request(None, printable(wanted)):
            return record
        raise InputError(
            f"There is no request {printable(wanted)}. `aurelio show --list` has the recent ones."
        )
    if record := next((record for record in requests_since(history, 0) if record.results), None):
        return record
    raise InputError("No request has carried a tool result yet. Start an agent with `aurelio run`.")


def _row(record: RequestRecord) -> tuple[str | int, ...]:
    before, after = sum(r.tokens_before for r in record.results), sum(r.tokens_after for r in record.results)
    moment = local_time(record.time, seconds=True)
    return record.id, moment, record.agent, record.status, len(record.results), before, after
