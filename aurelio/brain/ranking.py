"""BM25 over passages, in a time that depends little on how many there are.

FTS5 scores every passage that holds any term, so one common word would make a search as slow as the
brain is large. Here it selects a bounded number of candidates, which are then scored on all terms.
"""

import math
import re
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from aurelio.brain.terms import MIN_PREFIX_CHARS, WORD, query_terms, word_terms

Scope = tuple[str, list[str]]

POSTINGS = 2000  # the most that are read for one term, newest first
CANDIDATES = 50  # from each way of selecting them
COVERING_CANDIDATES = 200  # more, because many passages tie for holding all of a few words
COMPLETIONS = 4

K1, B = 0.6, 0.5
HEADING_WEIGHT = 1.5
TYPICAL_TERMS = 120  # in a passage
SPELLING_WEIGHT = 0.5

_VISIBLE = "CROSS JOIN files ON files.id = passages.file WHERE {scope}"
_MATCHING = f"FROM terms CROSS JOIN passages ON passages.id = terms.rowid {_VISIBLE} AND terms MATCH ?"


class Term(NamedTuple):
    text: str
    weight: float
    postings: list[int]


def rank(db: sqlite3.Connection, query: str, scope: Scope) -> list[tuple[float, int]]:
    """The best passages' scores and ids, best first."""
    total = db.execute("SELECT max(id) FROM passages").fetchone()[0]
    terms = [term for word in query_terms(query) for term in _look_up(db, word, total)]
    terms.sort(key=lambda term: -term.weight)
    if not terms:
        return []
    candidates = {*_by_rare_terms(db, terms, scope), *_by_coverage(db, terms, scope)}
    if len(terms[-1].postings) == POSTINGS:
        candidates.update(_beyond_postings(db, terms, scope))
    weights = {term.text: term.weight for term in terms}
    as_typed = _spelling_scorer(query, weights)
    rows = db.execute(
        "SELECT passages.id, heading, terms.text, passages.text FROM passages"
        f" CROSS JOIN terms ON terms.rowid = passages.id WHERE passages.id IN ({_listed(candidates)})"
    )
    scores = (
        (_score(weights, heading, stems) + as_typed(heading, text), passage)
        for passage, heading, stems, text in rows
    )
    return sorted(scores, reverse=True)


def _look_up(db: sqlite3.Connection, word: str, total: int) -> list[Term]:
    """A word that occurs nowhere is taken as the start of one."""
    query = f"SELECT rowid FROM terms WHERE terms MATCH ? ORDER BY rowid DESC LIMIT {POSTINGS}"
    postings = [passage for (passage,) in db.execute(query, (f'"{word}"',))]
    if postings:
        # The share of the newest passages that hold a common term stands for its share of all.
        holders = (
            total * POSTINGS / (total - postings[-1] + 1) if len(postings) == POSTINGS else len(postings)
        )
        return [Term(word, math.log((total + 1) / (holders + 0.5)), postings)]
    if len(word) < MIN_PREFIX_CHARS:
        return []
    query = f"SELECT term FROM vocabulary WHERE term > ? AND term < ? LIMIT {COMPLETIONS}"
    longer = db.execute(query, (word, word + "\U0010ffff")).fetchall()
    return [
        term._replace(weight=term.weight / 2) for (whole,) in longer for term in _look_up(db, whole, total)
    ]


def _by_rare_terms(db: sqlite3.Connection, terms: Sequence[Term], scope: Scope) -> list[int]:
    """FTS5's own ranking, on as many of the rarest terms as it can score quickly."""
    rare, postings = [], 0
    for term in terms:
        postings += len(term.postings)
        if postings < POSTINGS:
            rare.append(term)
    order = f"bm25(terms, {HEADING_WEIGHT}, 1)"
    return _matches(db, _joined(" OR ", rare), scope, order) if rare else []


def _by_coverage(db: sqlite3.Connection, terms: Sequence[Term], scope: Scope) -> list[int]:
    """The passages whose terms weigh most, however often each occurs."""
    covered: dict[int, float] = defaultdict(float)
    for term in terms:
        for passage in term.postings:
            covered[passage] += term.weight
    ranked = sorted(covered, key=covered.__getitem__, reverse=True)
    return list(islice(_visible(db, ranked, scope), COVERING_CANDIDATES))


def _visible(db: sqlite3.Connection, passages: Sequence[int], scope: Scope) -> Iterator[int]:
    query = f"SELECT passages.id FROM passages {_VISIBLE.format(scope=scope[0])} AND passages.id IN"
    for at in range(0, len(passages), CANDIDATES):
        batch = passages[at : at + CANDIDATES]
        seen = {passage for (passage,) in db.execute(f"{query} ({_listed(batch)})", scope[1])}
        yield from filter(seen.__contains__, batch)


def _beyond_postings(db: sqlite3.Connection, terms: Sequence[Term], scope: Scope) -> list[int]:
    """Older passages that hold every term, in their text or their heading."""
    every = _joined(" AND ", terms)
    return [
        p for match in (every, f"heading: ({every})") for p in _matches(db, match, scope, "terms.rowid DESC")
    ]


def _matches(db: sqlite3.Connection, match: str, scope: Scope, order: str) -> list[int]:
    query = f"SELECT terms.rowid {_MATCHING.format(scope=scope[0])} ORDER BY {order} LIMIT {CANDIDATES}"
    return [passage for (passage,) in db.execute(query, (*scope[1], match))]


def _score(weights: dict[str, float], heading: str, text: str) -> float:
    """BM25, plus the weight of the terms in the best sentence or the heading."""
    words = text.split()
    counts: dict[str, float] = defaultdict(float, Counter(filter(weights.__contains__, words)))
    for word in weights.keys() & heading.split():
        counts[word] += HEADING_WEIGHT
    damping = K1 * (1 - B + B * len(words) / TYPICAL_TERMS)
    bm25 = sum(weights[word] * count * (K1 + 1) / (count + damping) for word, count in counts.items())
    sentences = (counts.keys() & sentence.split() for sentence in (heading, *text.split("\n")))
    return bm25 + max(sum(map(weights.__getitem__, terms)) for terms in sentences)


def _spelling_scorer(query: str, weights: dict[str, float]) -> Callable[[str, str], float]:
    """One stem joins `use`, `used` and `useful`, so the word as typed counts for more. So does a heading."""
    stems = {word.lower(): word_terms(word).partition(" ")[0] for word in WORD.findall(query)}
    # The word comes before the lookbehind, because a literal start is far quicker.
    typed = {
        stem: re.compile(rf"{re.escape(word)}(?!\w)(?<!\w.{{{len(word)}}})")
        for word, stem in stems.items()
        if stem in weights
    }

    def score(heading: str, text: str) -> float:
        titled, lowered = heading.split(), text.lower()
        found = (stem for stem, word in typed.items() if stem in titled or word.search(lowered))
        return SPELLING_WEIGHT * sum(map(weights.__getitem__, found))

    return score


def _joined(operator: str, terms: Sequence[Term]) -> str:
    return operator.join(f'"{term.text}"' for term in terms)


def _listed(ids: Iterable[int]) -> str:
    return ", ".join(map(str, ids))
