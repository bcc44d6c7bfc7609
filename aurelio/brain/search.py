"""From ranked passages to hits: current, distinct, and each with a snippet."""

import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path

from aurelio.brain import index
from aurelio.brain.entries import Hit
from aurelio.brain.passages import HIT_CHARS
from aurelio.brain.ranking import rank
from aurelio.brain.snippets import snippet
from aurelio.brain.terms import query_terms

SHORT_TEXT_CHARS = 2000  # a hit in a text this short leads to all of it
HITS_PER_ENTRY = 5


def find_hits(db: sqlite3.Connection, query: str, scope: tuple[str, list[str]]) -> Iterator[Hit]:
    scores, terms = rank(db, query, scope), query_terms(query)
    starts: dict[str, list[int]] = {}
    seen: set[tuple[str, str]] = set()
    for score, passage in scores:
        encoded, start, place, locator, text = db.execute(
            "SELECT entry, start, place, locator, text FROM passages JOIN files ON files.id = file"
            " WHERE passages.id = ?",
            (passage,),
        ).fetchone()
        entry = index.decode_entry(encoded)
        start = start if entry.size > SHORT_TEXT_CHARS else 0
        earlier = starts.setdefault(entry.id, [])
        # Paging in a hit brings the text that follows it, so a passage within that adds nothing.
        covered = any(other == start or other < start <= other + HIT_CHARS - len(text) for other in earlier)
        if covered or len(earlier) == HITS_PER_ENTRY or (entry.title, text) in seen:
            continue
        earlier.append(start)
        seen.add((entry.title, text))
        hit_id = f"{entry.id}@{start}" if start else entry.id
        yield Hit(entry, hit_id, round(score / scores[0][0], 2), snippet(text, terms), place, locator)


def refresh_hits(db: sqlite3.Connection, hits: Sequence[Hit]) -> bool:
    """Re-read the files of these hits if they changed. True if any did, even if a sweep noticed first."""
    changed = False
    for number, entry in {int(hit.entry.id[1:]): hit.entry for hit in hits}.items():
        for folder, name in db.execute("SELECT folder, name FROM files WHERE id = ?", (number,)).fetchall():
            index.update(db, Path(folder), [name])
        stored = db.execute("SELECT entry FROM files WHERE id = ?", (number,)).fetchall()
        changed |= [index.decode_entry(encoded) for (encoded,) in stored] != [entry]
    return changed
