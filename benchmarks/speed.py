"""Start-up, latency and throughput, each beside a relay that changes nothing."""

import asyncio
import itertools
import time
from collections import defaultdict
from collections.abc import Callable
from statistics import harmonic_mean, median

from benchmarks.rig import Rig, main
from benchmarks.rig.agent import Conversation, stream

# A conversation's size, and the size of each of its results.
SHAPES = {"4 KB": (4_000, 1_000), "400 KB": (400_000, 4_000), "4 MB": (4_000_000, 8_000)}
STREAMS = 32
ROUNDS = 5
SHORT_REPLY, USUAL_REPLY, LONG_REPLY = 10, 40, 200  # events

Scripts = list[list[bytes]]  # the requests of each stream


async def startup(rig: Rig) -> None:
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
    with rig.relay() as relay, rig.aurelio() as aurelio:

        async def rate(url: str, scripts: Scripts, events: int = SHORT_REPLY) -> float:
            async def play(bodies: list[bytes]) -> None:
                for body in bodies:
                    await stream(rig.client, url, body, events=events)

            started = time.perf_counter()
            await asyncio.gather(*map(play, scripts))
            return sum(map(len, scripts)) / (time.perf_counter() - started)

        async def measure(size: str, next_turns: Callable[[], Scripts], *replies: int) -> None:
            rates = defaultdict(list)
            for _ in range(ROUNDS):
                for events in replies:
                    scripts = next_turns()
                    for kind in ("one more turn", "sent again"):
                        pair = [await rate(server.url, scripts, events) for server in (relay, aurelio)]
                        rates[f"{size}, {kind}, {events} events"].append(pair)
            for label, pairs in rates.items():
                theirs, ours = map(median, zip(*pairs, strict=True))
                # A median leaves out the rounds in which histories are aged.
                overall = harmonic_mean([b for _, b in pairs]) / harmonic_mean([a for a, _ in pairs])
                line = f"{label:36} relay {theirs:7.0f}/s   aurelio {ours:7.0f}/s  {ours / theirs:6.0%}"
                line += f"   overall {overall:.0%}"
                rig.report(line, ours / theirs >= 0.35)

        names = (f"s{number}" for number in itertools.count())

        def short() -> list[bytes]:
            conversations = (Conversation(next(names)) for _ in range(4))
            return [each.add_turn(1_000).body for each in conversations for _ in range(5)]

        await rate(aurelio.url, [short()])
        await measure("4 KB", lambda: [short() for _ in range(STREAMS)], SHORT_REPLY, USUAL_REPLY, LONG_REPLY)

        long = [Conversation(f"l{number}") for number in range(STREAMS)]
        while len(long[0]) < 340_000:
            await rate(aurelio.url, [[each.add_turn(4_000).body] for each in long])

        def three_more() -> Scripts:
            return [[each.add_turn(4_000).body for _ in range(3)] for each in long]

        await measure("400 KB", three_more, SHORT_REPLY, LONG_REPLY)


def compare(rig: Rig, label: str, pairs: list[tuple[float, float]], limit: float = float("inf")) -> None:
    theirs, ours = map(median, zip(*pairs, strict=True))
    line = f"{label:36} relay {theirs:7.2f} ms  aurelio {ours:7.2f} ms {ours / theirs:6.1f}x"
    rig.report(line, ours / theirs <= limit)


if __name__ == "__main__":
    main(__doc__, startup, latency, throughput)
