"""A tool's result for the client: inflated, deduplicated, shortened, and within the agent's limit."""

import asyncio
import contextlib
from dataclasses import dataclass, replace
from typing import Any

from aurelio.adapters.agents import AGENTS
from aurelio.adapters.backends.mcp.protocol import Json, McpError, decode, encode, table, tables
from aurelio.core.tokens import count_tokens
from aurelio.gateway import compression
from aurelio.gateway.scope import Scope
from aurelio.gateway.services import GatewayServices
from aurelio.rewrite.pages import Limit

SMALL_BYTES = 500  # under every limit, and too little for any stage to pay
MAX_SEPARATE_TEXTS = 8


def text_result(text: str, is_error: bool = False) -> Json:
    return {"content": [{"type": "text", "text": text}], "isError": is_error}


@dataclass(frozen=True)
class ResultFormatter:
    """Formats the result of one call."""

    services: GatewayServices
    scope: Scope
    tool: str
    arguments: Json
    once: str | None = None  # the compression that this call alone asked for
    chain: bool = True  # off for Aurelio's own tools, whose results are only paged

    async def deliver(self, result: Json) -> Json:
        data = encode(result)
        if (
            len(data) <= SMALL_BYTES
            and compression.HEX.encode() not in data
            and not self.scope.client.session.compression
        ):
            return self.shape(result)
        return await asyncio.to_thread(self.shape, result)

    def shape(self, result: Json) -> Json:
        """Blocks, unless the result is small."""
        blocks = [self._inflated(block) for block in tables(result, "content")]
        structured = result.get("structuredContent")
        plain = {key: value for key, value in result.items() if key != "structuredContent"}
        merged = (
            blocks if structured is None or repeats(structured, blocks) else [*blocks, _as_text(structured)]
        )
        if form := self._compression_for(merged):
            return plain | {"content": [self._compressed(block, form) for block in merged]}
        # An unknown client may be a program that reads the structured part. Agents differ in which part
        # they show, and some show both, so they get text alone.
        for_program = structured is not None and self.scope.caller.agent == "generic"
        if for_program and self._fits("".join([*map(_text_of, blocks), encode(structured).decode()])):
            return result | {"content": blocks or merged}
        return plain | {"content": self._shortened(merged)}

    def _inflated(self, block: Json) -> Json:
        if block.get("type") != "text" or not _text_of(block).startswith(f"{compression.HEX}:"):
            return block
        try:
            return {"type": "text", "text": compression.inflate(block["text"])}
        except (ValueError, OverflowError) as error:
            self._count(failed_decompressions=1)
            return block if isinstance(error, ValueError) else {"type": "text", "text": str(error)}

    def _compression_for(self, blocks: list[Json]) -> str | None:
        settings, agreed = self.scope.settings.compression, self.scope.client.session.compression
        if settings.disable_compression:
            return None
        if self.once or settings.force_compression:
            return self.once or agreed or compression.HEX
        text = "".join(map(_text_of, blocks)) if agreed else ""
        return agreed if _exceeds(text, settings.max_tokens) or not self._fits(text) else None

    def _compressed(self, block: Json, form: str) -> Json:
        if block.get("type") != "text":
            return block
        text = _text_of(block)
        packed, size = compression.compress(text, form), len(text.encode())
        self._count(compressions=1, compression_bytes_saved=size - len(packed))
        return block | {"text": packed, "_compressed": True, "_original_size": size}

    def _shortened(self, blocks: list[Json]) -> list[Json]:
        texts = [block for block in blocks if _text_of(block)]
        whole = "\n\n".join(map(_labelled_text, texts))
        if len(whole) <= SMALL_BYTES:
            return blocks
        if len(texts) <= MAX_SEPARATE_TEXTS and self._fits(whole):
            if not self.chain:
                return blocks
            return [
                block | {"text": self._shorten(block["text"])}
                if block in texts and "text" in block
                else block
                for block in blocks
            ]
        short = self._shorten(whole)
        if short == whole and len(texts) == 1:
            return blocks
        first = next(place for place, block in enumerate(blocks) if block is texts[0])
        others = [block for block in blocks if not _text_of(block)]
        return [*others[:first], {"type": "text", "text": short}, *others[first:]]

    def _shorten(self, text: str) -> str:
        if len(text) <= SMALL_BYTES or (not self.chain and self._fits(text)):
            return text
        caller, limit = self.scope.caller, self._limit
        profile = self.scope.profile if self.chain else replace(self.scope.profile, paradigm="standard")
        shorten = self.services.rewriter.shorten_tool_result
        return shorten(caller, profile, self.tool, self.arguments, text, limit.tokens, limit.chars)

    def _fits(self, text: str) -> bool:
        return len(text) <= SMALL_BYTES or self._limit.holds(text)

    @property
    def _limit(self) -> Limit:
        return Limit(AGENTS[self.scope.caller.agent].inline_chars, self.scope.settings.mcp.max_result_tokens)

    def _count(self, **counts: float) -> None:
        self.services.count(self.scope.caller, counts)


def _exceeds(text: str, tokens: int) -> bool:
    """A token is at least one byte, so a short text needs no counting."""
    return len(text.encode()) > tokens and count_tokens(text) > tokens


def _text_of(block: Json) -> str:
    text = (table(block, "resource") if block.get("type") == "resource" else block).get("text")
    return text if isinstance(text, str) else ""


def _labelled_text(block: Json) -> str:
    uri = table(block, "resource").get("uri")
    return f"[resource {uri}]\n{_text_of(block)}" if uri else _text_of(block)


def _as_text(value: Any) -> Json:
    return {"type": "text", "text": encode(value).decode()}


def repeats(structured: Any, blocks: list[Json]) -> bool:
    """Whether the content already says all of it. Servers wrap a text or a list in an object of one key."""
    is_wrapped = isinstance(structured, dict) and len(structured) == 1
    forms = [structured, *structured.values()] if is_wrapped else [structured]
    texts = [_text_of(block) for block in blocks if block.get("type") == "text"]
    values = [_parsed(text) for text in texts]
    return bool(blocks) and any(form in (blocks, texts, values, *texts, *values) for form in forms)


def _parsed(text: str) -> Any:
    with contextlib.suppress(McpError):
        return decode(text)
    return text
