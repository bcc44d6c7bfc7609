"""The reasons for which a reply can end without having failed. litellm reads any other as a normal stop."""

from aurelio.core.errors import RequestError

# Each provider's word, in lower case, and the Chat format's word for it.
FINISH_REASONS = {
    **dict.fromkeys(("stop", "end_turn", "stop_sequence", "eos", "eos_token", "end", "complete"), "stop"),
    **dict.fromkeys(("tool_calls", "tool_call", "tool_use", "function_call"), "tool_calls"),
    **dict.fromkeys(("length", "max_tokens", "max_output_tokens", "model_length"), "length"),
    **dict.fromkeys(("model_context_window_exceeded", "pause_turn", "compaction"), "length"),
    **dict.fromkeys(("content_filter", "refusal", "sensitive", "safety", "recitation"), "content_filter"),
}


def finish_reason(given: object) -> str:
    """The Chat format's word for it. Raises RequestError for a failure or an unknown reason."""
    if known := FINISH_REASONS.get(str(given).lower()):
        return known
    raise RequestError(502, f"The backend gave up on its reply, with the reason {str(given)[:100]!r}.")


def reason_with_calls(reason: str, has_calls: bool) -> str:
    """Some servers report a plain stop after a tool call."""
    return "tool_calls" if has_calls and reason == "stop" else reason


def check_provider_reasons(reasons: list[tuple[str, str | None]]) -> None:
    """Each is a provider's word and litellm's for it, which can be trusted unless it is `stop`."""
    for given, known in reasons:
        if given and known in (None, "stop"):
            finish_reason(given)
