"""One tool call, put together from the fragments of a stream."""

import json
from dataclasses import dataclass, field
from itertools import pairwise

from aurelio.adapters.wire.base import Json

NO_ARGUMENTS = "{}"


@dataclass(eq=False)
class StreamedCall:
    index: object  # the server's, which need not be unique
    id: str | None = None
    name: str = ""
    fields: Json = field(default_factory=dict)  # whatever else the server said of it
    pieces: list[str] = field(default_factory=list)
    sent: int = 0  # how many pieces have been passed on
    client_id: str = ""  # set when its opening is passed on
    held: bool = False  # a piece may replace the earlier ones, which only the end will show
    done: bool = False

    @property
    def opened(self) -> bool:
        return bool(self.client_id)

    @property
    def arguments(self) -> str:
        return "".join(self.pieces)

    @property
    def is_whole(self) -> bool:
        return bool(self.pieces) and self.pieces[-1].rstrip().endswith("}") and is_object(self.arguments)

    def add(self, arguments: object) -> None:
        piece = as_text(arguments)
        if not piece:
            return
        if piece.startswith("{") and self.pieces == [NO_ARGUMENTS]:  # that was a placeholder
            self.pieces, self.held = [], False
        if not self.pieces:
            self.held = piece.strip() in ("", NO_ARGUMENTS)
        elif piece.startswith("{") and (self.is_whole or piece.startswith(self.arguments)):
            self.held = True
        self.pieces.append(piece)

    def choose_arguments(self, stated: object = None) -> bool:
        """Choose the final arguments, and say whether they are a JSON object.

        `stated` is the server's own account of them. Some servers repeat all the text so far in each
        fragment, or once more at the end.
        """
        sent, given = "".join(self.pieces[: self.sent]), as_text(stated)
        candidates = [text for text in (given, self.arguments) if text.strip() not in ("", NO_ARGUMENTS)]
        if (
            self.held
            and len(self.pieces) > 1
            and (
                self.pieces[-1].startswith("".join(self.pieces[:-1]))
                or all(later.startswith(earlier) for earlier, later in pairwise(self.pieces))
            )
        ):
            candidates.append(self.pieces[-1])
        candidates = [text for text in candidates if text.startswith(sent)] or [NO_ARGUMENTS]
        chosen = next(filter(is_object, candidates), candidates[0])
        self.pieces[self.sent :] = filter(None, [chosen[len(sent) :]])
        self.held = False
        return is_object(chosen)


def as_text(arguments: object) -> str:
    """Some servers send an object where the format has JSON in a string."""
    return arguments if isinstance(arguments, str) else "" if arguments is None else json.dumps(arguments)


def is_object(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict)
    except (ValueError, RecursionError):
        return False
