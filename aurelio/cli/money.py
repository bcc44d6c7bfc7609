"""The bill, the savings and the cache misses, as `aurelio stats`, `run` and `replay` print them."""

from collections.abc import Iterator, Mapping, Sequence

from aurelio.cli.display import local_time, money, print_bullet, print_table
from aurelio.core.words import plural
from aurelio.stats.bill import CATEGORIES
from aurelio.stats.misses import CAUSES, MissReport
from aurelio.stats.summary import SAVING_CAUSES, BillLine, MissSummary, Summary


def saved_line(summary: Summary) -> str:
    requests, usd, tokens = plural(summary.requests, "request"), summary.net_usd, summary.net_tokens
    net = "net of re-fetches and Aurelio's own tool schemas"
    if usd is None or not summary.spent_usd:
        verb, sign = ("Saved", 1) if tokens >= 0 else ("Cost an extra", -1)
        worth = "at an unknown price" if usd is None else f"({money(sign * usd)})"
        return f"{verb} {plural(sign * tokens, 'input token')} {worth} over {requests}, {net}."
    verb = "Saved" if usd >= 0 else "Cost an extra"
    share = "" if summary.net_share is None else f" ({abs(summary.net_share):.1%} of the bill)"
    sent = plural(abs(tokens), f"{'fewer' if tokens >= 0 else 'more'} input token")
    return f"{verb} {money(abs(usd))}{share} over {requests}, with {sent}, {net}."


def run_lines(summary: Summary) -> Iterator[str]:
    """What `aurelio run` ends with."""
    yield saved_line(summary)
    if summary.spent_usd:
        causes = [f"{name} {money(usd)}" for name, usd in summary.savings.items() if round(usd, 4)]
        yield f"This run spent {money(summary.spent_usd)}." + f" Saved by {', '.join(causes)}." * bool(causes)
    for cause, misses in summary.misses.items():
        cost = f"{misses.tokens:,} tokens" if summary.spent_usd is None else money(misses.usd)
        title, advice = CAUSES.get(cause, CAUSES["unknown"])
        count = f"{misses.count:,} large cache miss{'es' * (misses.count != 1)}"
        yield f"{count} cost {cost}. Cause: {title[0].lower()}{title[1:]}. {advice}".rstrip()


def print_bill(title: str, bill: Mapping[str, BillLine], priced: bool) -> None:
    spent = sum(line.usd for line in bill.values())
    rows = [
        (
            CATEGORIES[name],
            line.tokens or "",
            money(line.usd if priced else None),
            f"{line.usd / spent:.1%}" if spent else "",
        )
        for name, line in bill.items()
    ]
    if rows:
        print_table((title, "Tokens", "Cost", "Share"), rows)


def print_savings(total: Summary) -> None:
    if not (total.net_usd is not None and any(total.savings.values())):
        return
    rows = [(SAVING_CAUSES[cause], _gain(usd)) for cause, usd in total.savings.items()]
    print_table(("Savings by cause", "Net saved"), [*rows, ("Together", _gain(total.net_usd))])
    if total.keep_warm_requests:
        requests = plural(total.keep_warm_requests, "request")
        print(f"The lifetime's figure is net of {money(total.keep_warm_usd)} for {requests} to keep warm.")


def print_misses(title: str, by_cause: Mapping[str, MissSummary], priced: bool, advise: bool = True) -> None:
    if not by_cause:
        return
    by_cost = sorted(by_cause.items(), key=lambda item: (-item[1].usd, -item[1].tokens))
    described = [(*CAUSES.get(cause, CAUSES["unknown"]), misses) for cause, misses in by_cost]
    print_table(
        (title, "Count", "Tokens", "Extra cost"),
        ((name, m.count, m.tokens, money(m.usd if priced else None)) for name, _, m in described),
    )
    for name, advice, _ in described:
        if advice and advise:
            print_bullet(f"{name}: {advice}")


def print_latest_misses(misses: Sequence[MissReport]) -> None:
    rows = [(m.title, local_time(m.time), m.agent, m.request, m.tokens, money(m.usd)) for m in misses]
    if rows:
        print_table(("Latest misses", "Time", "Agent", "Request", "Tokens", "Extra cost"), rows)


def _gain(usd: float) -> str:
    return f"a loss of {money(-usd)}" if usd < 0 else money(usd)
