"""Start-up, latency and throughput, each beside a relay that changes nothing."""

import asyncio
import compileall
import itertools
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from statistics import harmonic_mean, median

from benchmarks.rig import Rig, main
from benchmarks.rig.agent import Conversation, stream
from tests.support.processes import Server

# A conversation's size, and the size of each of its results.
SHAPES = {"4 KB": (4_000, 1_000), "400 KB": (400_000, 4_000), "4 MB": (4_000_000, 8_000)}
STREAMS = 32
REPLIES = (10, 40, 200)  # events: short, usual and long

Scripts = list[list[bytes]]  # the requests of each stream


async def startup(rig: Rig) -> None:
    compileall.compile_dir(Path(__file__).parents[1] / "aurelio", quiet=1)  # as installing does
    pairs = []
    for _ in range(7):
        with rig.relay() as relay, rig.aurelio() as aurelio:
            pairs.append((relay.start_seconds * 1000, aurelio.start_seconds * 1000))
    compare(rig, "start-up", pairs, limit=3)


async def latency(rig: Rig) -> None:
    with rig.relay() as relay, rig.aurelio() as aurelio:

        async def both(conversation: Conversation) -> tuple[float, float]:
            body, times = conversation.body, []
            for server in (relay, aurelio):
                await asyncio.sleep(0.005)  # neither is timed while the other tidies up
                times.append(await stream(rig.client, server.url, body))
            return times[0], times[1]

        await both(Conversation("warm-up").add_turn(4_000))
        for label, (size, result) in SHAPES.items():
            names = (f"{size}_{number}" for number in itertools.count())
            pairs = []
            # Played from the first turn on, so that every earlier result has a form to replay.
            while len(pairs) < 40:
                conversation = Conversation(next(names))
                while len(conversation.add_turn(result)) < size * 1.1:
                    if len(conversation) < size * 0.9:
                        await stream(rig.client, aurelio.url, conversation.body)
                    else:
                        pairs.append(await both(conversation))
            compare(rig, f"{label}, one more turn", pairs, limit=5)

            pairs = []
            for _ in range(5):
                conversation = Conversation(next(names))
                while len(conversation) < size * 0.95:
                    conversation.add_turn(result)
                pairs.append(await both(conversation))
            compare(rig, f"{label}, new, last result fresh", pairs)
            fresh = (Conversation(next(names)).add_turn(result, size // (result + 200)) for _ in range(3))
            compare(rig, f"{label}, new, all results fresh", [await both(each) for each in fresh])


async def throughput(rig: Rig) -> None:
    """The provider never pauses, so the proxy's own work is all there is to wait for."""
    names = (f"s{number}" for number in itertools.count())

    def short() -> list[bytes]:
        conversations = (Conversation(next(names)) for _ in range(4))
        return [each.add_turn(1_000).body for each in conversations for _ in range(5)]

    with rig.relay() as relay, rig.aurelio() as aurelio:
        await play(rig, aurelio, [short()])
        await compare_rates(rig, relay, aurelio, "4 KB", lambda: [short() for _ in range(STREAMS)], rounds=15)
    for label, rounds in (("400 KB", 5), ("4 MB", 3)):
        with rig.relay() as relay, rig.aurelio() as aurelio:
            next_turns = await long_conversations(rig, aurelio, *SHAPES[label])
            await compare_rates(rig, relay, aurelio, label, next_turns, rounds)


async def long_conversations(rig: Rig, aurelio: Server, size: int, result: int) -> Callable[[], Scripts]:
    """Plays them up to nearly that size. Their lengths differ, so that they are aged in different rounds."""
    conversations = [Conversation(f"l{number}") for number in range(STREAMS)]
    reads = max(1, size // result // 100)  # so that none takes over 100 turns
    while len(conversations[0]) < size - 36 * result:
        await play(rig, aurelio, [[each.add_turn(result, reads).body] for each in conversations])
    for lead in range(1, STREAMS):
        await play(rig, aurelio, [[each.add_turn(result).body] for each in conversations[lead:]])
    return lambda: [[each.add_turn(result).body for _ in range(3)] for each in conversations]


async def compare_rates(
    rig: Rig, relay: Server, aurelio: Server, size: str, next_turns: Callable[[], Scripts], rounds: int
) -> None:
    """Over all rounds, so the requests that age a history count in full."""
    rates = defaultdict(list)
    for _ in range(rounds):
        for events in REPLIES:
            scripts = next_turns()
            for kind in ("one more turn", "sent again"):
                pair = [await play(rig, server, scripts, events) for server in (relay, aurelio)]
                rates[f"{size}, {kind}, {events} events"].append(pair)
    for label, pairs in rates.items():
        theirs, ours = map(harmonic_mean, zip(*pairs, strict=True))
        line = f"{label:36} relay {theirs:7.0f}/s   aurelio {ours:7.0f}/s  {ours / theirs:6.1%}"
        rig.report(line, ours / theirs >= 0.35)


async def play(rig: Rig, server: Server, scripts: Scripts, events: int = REPLIES[0]) -> float:
    """Requests a second."""

    async def one_stream(bodies: list[bytes]) -> None:
        for body in bodies:
            await stream(rig.client, server.url, body, events=events)

    started = time.perf_counter()
    await asyncio.gather(*map(one_stream, scripts))
    return sum(map(len, scripts)) / (time.perf_counter() - started)


def compare(rig: Rig, label: str, pairs: list[tuple[float, float]], limit: float = float("inf")) -> None:
    theirs, ours = map(median, zip(*pairs, strict=True))
    line = f"{label:36} relay {theirs:7.2f} ms  aurelio {ours:7.2f} ms {ours / theirs:6.1f}x"
    rig.report(line, ours / theirs <= limit)


if __name__ == "__main__":
    main(__doc__, startup, latency, throughput)
