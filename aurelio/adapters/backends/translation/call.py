"""One request's call to litellm."""

import json
import secrets
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

import litellm

from aurelio.adapters.backends.http import HttpClient, Silence
from aurelio.adapters.backends.translation.arguments import arguments_for
from aurelio.adapters.backends.translation.documents import count_attachments
from aurelio.adapters.backends.translation.errors import (
    error_from_litellm,
    is_malformed_request,
    unfinished,
    untranslatable,
)
from aurelio.adapters.backends.translation.events import as_json, frames
from aurelio.adapters.backends.translation.identifiers import ToolNames, id_for_backend, map_call_ids
from aurelio.adapters.backends.translation.internals import finish_reasons
from aurelio.adapters.backends.translation.markers import find_markers
from aurelio.adapters.backends.translation.models import is_claude
from aurelio.adapters.backends.translation.relay import BackendRelay, OriginalRequest
from aurelio.adapters.backends.translation.replies.endings import check_provider_reasons
from aurelio.adapters.backends.translation.target import TranslationTarget
from aurelio.adapters.wire import surrogates
from aurelio.adapters.wire.base import Json
from aurelio.core.errors import InputError, RequestError

# litellm keeps a client for each address, so one address serves every relay and a header tells them apart.
RELAY_HEADER = "X-Aurelio-Relay"
ENTRY_POINTS = {
    "messages": litellm.anthropic.messages.acreate,
    "chat": litellm.acompletion,
    "responses": litellm.aresponses,
}


class TranslatedCall:
    """A backend with a `wire` is called through a relay. litellm calls a `provider` by itself."""

    def __init__(self, http: HttpClient, target: TranslationTarget) -> None:
        self.id = secrets.token_hex(16)
        self.relay: BackendRelay | None = None
        self.streamed = False
        self._http = http
        self._target = target
        self._called = False  # litellm got as far as sending a request
        self._names: ToolNames | None = None
        self._reasons: list[tuple[str, str | None]] = []
        self._result: Any = None

    @property
    def headers(self) -> dict[str, str]:
        return self.relay.headers if self.relay else {}

    async def start(self, body: bytes, relay_url: str) -> None:
        try:
            arguments = self._arguments(body, relay_url)
        except (ValueError, InputError) as error:
            raise untranslatable(self._target.source, error) from error
        self.streamed = bool(arguments.get("stream"))
        finish_reasons.set(self._reasons)
        self._result = await ENTRY_POINTS[self._target.source](**arguments, logger_fn=self._mark_called)

    def whole(self) -> Json:
        self._check()
        return self._restore(as_json(self._result)) | {"model": self._target.model}

    def frames(self) -> AsyncIterator[bytes]:
        return frames(self._target.source, self._result, self._check, self._restore)

    def explain(self, error: Exception) -> Exception:
        """What to tell the client."""
        target, relay = self._target, self.relay
        if relay and relay.failure:
            return relay.failure
        if isinstance(error, litellm.Timeout):
            return Silence(target.silence_seconds)
        explained = self._called or (relay and relay.called) or isinstance(error, RequestError)
        if not explained and is_malformed_request(error, bool(target.provider)):
            return untranslatable(target.source, error)
        return error_from_litellm(error)

    async def close(self) -> None:
        if self.relay:
            self.relay.close()
        with suppress(Exception):  # closing ends a provider's call; not every kind of result can be closed
            await self._result.aclose()

    def _arguments(self, body: bytes, relay_url: str) -> Json:
        target, wire = self._target, self._target.source
        if target.provider and target.provider not in litellm.provider_list:
            raise RequestError(
                400, f"litellm knows no provider {target.provider!r}. Correct it in aurelio.toml."
            )
        # litellm cannot encode half an emoji, and the conversation would fail from then on.
        request = json.loads(
            surrogates.ESCAPES.sub(lambda escape: rb"\ufffd" if escape[1] else escape[0], body)
        )
        markers = find_markers(wire, request)
        call_ids = map_call_ids(wire, request, lambda call_id: id_for_backend(call_id, target))
        arguments = arguments_for(target, request, relay_url)
        if target.provider:
            self._names = ToolNames(wire, arguments, target.model)
            return arguments
        original = OriginalRequest(
            call_ids, count_attachments(wire, arguments), markers, request.get("cache_control")
        )
        self.relay = BackendRelay(self._http, target, original)
        return arguments | {"extra_headers": {RELAY_HEADER: self.id}}

    def _mark_called(self, details: object) -> None:
        self._called = True

    def _check(self, is_empty: bool = False) -> None:
        if self.relay is None:
            check_provider_reasons(self._reasons)
            # For a stream without events litellm makes up a `stop`. Claude's own stream passes untouched.
            untouched = self._target.source == "messages" and is_claude(self._target.model)
            if is_empty and not untouched and all(given == "stop" for given, _ in self._reasons):
                raise unfinished()
        elif self.relay.failure:
            raise self.relay.failure

    def _restore(self, event: Json) -> Json:
        return self._names.restore(event) if self._names else event
