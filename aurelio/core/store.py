"""What Aurelio asks of a store. Methods block, are thread-safe, and fail with `StoreError` only."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from aurelio.core.records import (
    Conversation,
    ConversationHeading,
    Form,
    NewForm,
    Original,
    RequestRecord,
    ResultRecord,
    SourceMatch,
    Tally,
)


class Values(Protocol):
    """Small named values, grouped in spaces: access tokens, sessions, switches."""

    def get(self, space: str, name: str) -> bytes | None: ...

    def put(self, space: str, name: str, value: bytes, seconds: float | None = None) -> None:
        """Set a value, which expires after `seconds` if given."""

    def put_all(self, space: str, values: Mapping[str, bytes], seconds: float) -> None:
        """The same for several values, at little more than the cost of one."""

    def claim(self, space: str, name: str, value: bytes, seconds: float | None = None) -> bytes:
        """Set a value unless there is one, and return the one that stands."""

    def take(self, space: str, name: str) -> bytes | None:
        """Delete a value and return it. Of several callers, one gets it."""

    def items(self, space: str) -> dict[str, bytes]: ...

    def lasting(self) -> list[tuple[str, str, bytes]]:
        """The space, name and value of everything without an expiry."""


class Results(Protocol):
    """The ledger's records. A key already includes its owner, who is named so that `purge` can find it."""

    def forms(self, keys: Sequence[str]) -> dict[str, list[Form]]:
        """The forms of those keys that have any, oldest first."""

    def append(self, owner: str, entries: Sequence[NewForm]) -> dict[str, list[Form]]:
        """Append each entry whose position is still free, durably, and return every key's whole list."""

    def original(self, owner: str, recall_id: str) -> Original | None: ...

    def inventory(self) -> list[tuple[str, str, float]]:
        """Every key, with its owner and its last use."""

    def touch(self, keys: Sequence[str], now: float) -> None:
        """Note a use of those keys. Retention counts from the last use, at first from `Form.created`."""

    def sweep(self, unused_since: float, max_bytes: int) -> int:
        """Delete keys unused since then, and return how many went.

        Beyond the size, whoever holds most loses their least recently used keys. So an owner who holds less
        than an equal share loses nothing.
        """

    def purge(self, owner: str | None = None) -> int:
        """Delete one owner's keys, or everyone's, with their forms and originals. Returns how many."""


class History(Protocol):
    """Requests and statistics. An owner of None means everyone. Listings come newest first."""

    def log(self, records: Sequence[RequestRecord]) -> None:
        """Keep the records whose ids are new, and add them to their conversations."""

    def request(self, owner: str | None, request_id: str) -> RequestRecord | None: ...

    def requests(
        self, owner: str | None, conversation: str | None = None, before: str | None = None, limit: int = 50
    ) -> list[RequestRecord]:
        """`before` is the id of the last record of the previous page."""

    def conversations(
        self, owner: str | None, before: float | None = None, limit: int = 50
    ) -> list[Conversation]:
        """`before` is the `updated` of the last conversation of the previous page."""

    def conversations_named(self, owner: str, ids: Sequence[str]) -> dict[str, Conversation]:
        """Those that exist."""

    def headings(self, owner: str) -> list[ConversationHeading]:
        """All of them."""

    def sources_with(self, owner: str, word: str) -> dict[str, SourceMatch]:
        """By conversation, one of its paths and commands that holds the word, which is in lower case."""

    def add_tallies(self, tallies: Sequence[Tally]) -> None: ...

    def tallies(self, owner: str | None, since: float = 0) -> list[Tally]:
        """The tallies of the hours that end after `since`, in any order."""

    def forget(self, owner: str | None, before: float) -> None:
        """Delete older requests, and conversations with their labels and sources. Tallies stay."""


class Store(Protocol):
    @property
    def values(self) -> Values: ...

    @property
    def results(self) -> Results: ...

    @property
    def history(self) -> History: ...

    def check(self) -> list[str]:
        """What is wrong with this store, each with its fix. Raises if it cannot be reached at all."""

    def scrub(self) -> None:
        """Remove what was deleted from the store's own log files too."""

    def close(self) -> None: ...


def form_of(store: Store, result: ResultRecord) -> Form | None:
    """None once it has expired or been purged."""
    forms = store.results.forms([result.key]).get(result.key, [])
    return forms[result.position] if result.position < len(forms) else None
