"""What a model costs and how much it holds: the table that genai-prices ships, under `[prices.MODEL]`."""

import functools
import time
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from msgspec.structs import replace

from aurelio.core.records import Usage

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo

    from aurelio.core.settings.prices import PriceSettings

DEFAULT_WINDOW, LARGE_WINDOW = 200_000, 1_000_000
LARGE_FAMILIES = ("claude", "gemini")
MAX_NAME_CHARS = 200
MILLION = 1e6
PERIOD_SECONDS = 900  # prices that depend on the time change on a quarter of an hour
US_ONLY_SURCHARGE = 1.1  # Anthropic's, which the table lacks
RESELLERS = ("aws", "openrouter")  # they list models under names of their own
TABLE_KEYS = {
    "cache_read": "cache_read_mtok",
    "cache_write": "cache_write_mtok",
    "cache_write_hour": "cache_write_1h_mtok",
    "output": "output_mtok",
}


class Prices(Struct, frozen=True):
    """`input_usd` is the price of one input token, or None if unknown. Token prices are ratios to it."""

    input_usd: float | None
    cache_read: float
    cache_write: float
    output: float
    window: int
    cache_write_hour: float = 2.0
    web_search_usd: float = 0.0

    def input_units(self, usage: Usage) -> float:
        """What the input costs, counted in uncached input tokens."""
        hour = usage.cache_write_hour
        written = (usage.cache_write - hour) * self.cache_write + hour * self.cache_write_hour
        return usage.input + usage.cache_read * self.cache_read + written

    def units(self, usage: Usage) -> float:
        return self.input_units(usage) + usage.output * self.output


def prices_for(
    model: str,
    wire: str,
    custom: "Mapping[str, PriceSettings] | None" = None,
    tokens: int = 0,
    terms: Mapping[str, str] | None = None,
    at: float | None = None,
) -> Prices:
    """The prices of a prompt of `tokens`, sent at that time, on the terms that its reply reported (`speed`,
    `service_tier`, `inference_geo`). A model that the table lacks gets its provider's usual ratios."""
    name = model[:MAX_NAME_CHARS].lower().partition("[")[0]  # Claude Code appends [1m]
    listed = _look_up(name)
    period = (time.time() if at is None else at) // PERIOD_SECONDS
    tiers = _tiers(name, wire, tuple(terms.items()) if terms else (), period)
    prices = next(prices for start, prices in tiers if tokens > start)
    if custom:
        by_name = {key.lower(): table for key, table in custom.items()}
        for known_as in (model.lower(), name, name.rpartition("/")[2], listed and listed.id):
            if known_as and known_as in by_name:
                return _overridden(prices, by_name[known_as])
    return prices


@functools.lru_cache(maxsize=256)
def _tiers(
    name: str, wire: str, terms: tuple[tuple[str, str], ...], period: float
) -> list[tuple[int, Prices]]:
    """The prices for prompts of more than so many tokens, the longest first."""
    usual, model = _usual(name, wire), _look_up(name)
    if model is None:
        return [(-1, usual)]
    table = vars(model.get_prices(datetime.fromtimestamp(period * PERIOD_SECONDS, UTC), dict(terms)))
    starts = {-1, *(tier.start for price in table.values() for tier in getattr(price, "tiers", ()))}
    usual = replace(usual, window=model.context_window or usual.window)
    return [(start, _listed(table, usual, start + 1, dict(terms))) for start in sorted(starts, reverse=True)]


def _usual(name: str, wire: str) -> Prices:
    # A model that the table lacks is a new one. Too small a window would hide text for no reason.
    window = LARGE_WINDOW if any(family in name for family in LARGE_FAMILIES) else DEFAULT_WINDOW
    write, hour = (1.25, 2.0) if wire == "messages" or "claude" in name else (1.0, 1.0)
    return Prices(None, cache_read=0.1, cache_write=write, output=5.0, window=window, cache_write_hour=hour)


def _listed(table: Mapping[str, Any], usual: Prices, tokens: int, terms: Mapping[str, str]) -> Prices:
    def rate(key: str) -> float:
        price = table.get(key) or 0
        reached = [tier.price for tier in getattr(price, "tiers", ()) if tokens > tier.start]
        return float(reached[-1] if reached else getattr(price, "base", price))

    if not (unit := rate("input_mtok")):
        return usual
    ratios = {name: round(rate(key) / unit, 9) for name, key in TABLE_KEYS.items()}
    write = ratios["cache_write"] or 1.0
    return Prices(
        input_usd=unit / MILLION * (US_ONLY_SURCHARGE if terms.get("inference_geo") == "us" else 1),
        cache_read=ratios["cache_read"] or 1.0,
        cache_write=write,
        output=ratios["output"] or usual.output,
        window=usual.window,
        cache_write_hour=ratios["cache_write_hour"]
        or (max(write, usual.cache_write_hour) if write > 1 else 1.0),
        web_search_usd=rate("web_searches_kcount") / 1000,
    )


def _overridden(prices: Prices, table: "PriceSettings") -> Prices:
    unit = prices.input_usd if table.input is None else table.input / MILLION
    given = {name: usd for name in TABLE_KEYS if (usd := getattr(table, name)) is not None}
    ratios = {name: usd / MILLION / unit for name, usd in given.items()} if unit else {}
    return replace(prices, input_usd=unit, window=table.window or prices.window, **ratios)


@functools.lru_cache(maxsize=256)
def _look_up(name: str) -> "ModelInfo | None":
    return next(filter(None, _matches(name)), None)


def _matches(name: str) -> "Iterator[ModelInfo | None]":
    """Best first. The library's own search is not used: it remembers every name that a client makes up."""
    from genai_prices.data import providers  # 40 ms and 6 MB, so not at start-up

    prefix, _, rest = name.partition("/")
    bare = name.rpartition("/")[2]
    for provider in providers:
        if rest and provider.id == prefix:
            yield provider.find_model(rest, all_providers=providers)
    for provider in providers:
        if provider.model_match and provider.model_match.is_match(bare):
            yield provider.find_model(bare, all_providers=providers)
    for provider in providers:
        if provider.id in RESELLERS:
            yield provider.find_model(name) or provider.find_model(bare)
