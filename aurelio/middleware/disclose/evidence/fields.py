"""Which values of one field are unusual: a rare category, a rare format, or an outlying number."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain

from msgspec import Struct, field

from aurelio.middleware.disclose.evidence import numbers
from aurelio.middleware.disclose.evidence.parts import MAX_PARTS, NUMBER, PART, TIME, to_number, to_seconds
from aurelio.middleware.disclose.evidence.rarity import (
    MIN_ALIKE,
    Rows,
    few,
    group_by,
    is_category,
    rare_keys,
    rare_rows,
    rows_with,
    singles,
)

FREE_TEXT_WORDS = 3  # so many varying words in a row are a sentence, and not a name
MIN_KNOWN = 3  # a word or a value that occurs less often is new
DIGIT = re.compile(r"\d", re.ASCII)
HEX = re.compile(r"(?:0x)?[0-9a-fA-F]+")
WORD = re.compile(r"\b[^\W\d_]+\b")
# What tells `null` or `TIMEOUT` from the names or ids around it.
TRAITS = (HEX.fullmatch, DIGIT.search, re.compile("[A-Z]").search, str.isdigit, str.isupper, str.isascii)


class FieldFindings(Struct):
    unusual: list[Rows] = field(default_factory=list)  # the rows of each unusual value
    unjudged: Rows = field(default_factory=list)  # nothing is known to be usual for these
    has_names: bool = False  # the field holds words that differ from row to row


def examine(rows: Rows, values: Sequence[str]) -> FieldFindings:
    """`values[i]` belongs to `rows[i]`. A row occurs several times if the field is in a nested list."""
    found, counts = FieldFindings(), Counter(values)
    if len(counts) == 1:
        return found
    split = {value: PART.split(value) for value in counts}
    punctuation = [tuple(split[value][::2]) for value in values]
    found.unusual += rare_rows(rows, punctuation)
    free_text, varying = False, 0
    for between, places in group_by(range(len(values)), punctuation).items():
        if len(places) < MIN_ALIKE or len(between) > MAX_PARTS:
            found.unjudged += (rows[at] for at in places if counts[values[at]] < MIN_KNOWN)
            continue
        own_rows, names_in_a_row = [rows[at] for at in places], 0
        columns = zip(*[split[values[at]][1::2] for at in places], strict=True)
        for before, column in zip(between, columns, strict=False):
            unusual, has_names = _examine_part(own_rows, column)
            found.unusual += unusual
            varying += column.count(column[0]) < len(column)
            found.has_names |= has_names
            names_in_a_row = (names_in_a_row if " " in before else 0) + 1 if has_names else 0
            free_text |= names_in_a_row >= FREE_TEXT_WORDS
    # In a field of few values, a new mix of usual parts, such as `2/3`, is unusual too.
    closed = len(counts) <= numbers.MAX_STATUSES or not any(map(DIGIT.search, counts))
    if varying > 1 and closed and singles(counts.values()) <= few(len(values)):
        found.unusual += rows_with(rows, values, rare_keys(counts))
    if found.has_names:
        new = with_new_words(rows, values)
        mostly_known = len(new) <= len(rows) // 10
        found.unjudged += new if free_text or mostly_known else ()
        found.has_names = not mostly_known
    return found


def with_new_words(rows: Rows, texts: Sequence[str]) -> Rows:
    """The rows whose text has a word that hardly any other has."""
    words = [set(WORD.findall(text)) for text in texts]
    new = {word for word, count in Counter(chain.from_iterable(words)).items() if count < MIN_KNOWN}
    return [row for row, own in zip(rows, words, strict=True) if not new.isdisjoint(own)]


def _examine_part(rows: Rows, parts: Sequence[str]) -> tuple[list[Rows], bool]:
    """One word, number, time or id of each value. Also says whether the words are names."""
    counts = Counter(parts)
    if len(counts) == 1:
        return [], False
    if all(map(TIME.fullmatch, counts)):
        return numbers.odd_measurements(rows, list(map(to_seconds, parts))), False
    split = {part: NUMBER.split(part) for part in counts}
    hashes = sum(len(pieces) > 3 and bool(HEX.fullmatch(part)) for part, pieces in split.items())
    formats = ["#".join(split[part][::2]) for part in parts] if 4 * hashes < len(counts) else []
    if formats and is_category(Counter(formats).values()):  # such as `Running`, `#ms` or `v#`
        unusual = rare_rows(rows, formats)
        for places in group_by(range(len(parts)), formats).values():
            own_rows = [rows[at] for at in places]
            for column in zip(*[split[parts[at]][1::2] for at in places], strict=True):
                values = list(map(to_number, column))
                unusual += numbers.odd_measurements(own_rows, values)
                unusual += numbers.rare_statuses(own_rows, values)
        return unusual, False
    if is_category(counts.values()):
        return rows_with(rows, parts, rare_keys(counts)), False
    return _examine_names(rows, parts, counts)


def _examine_names(rows: Rows, parts: Sequence[str], counts: Counter[str]) -> tuple[list[Rows], bool]:
    """Names or ids. The words among them may still be a category, and each must look like the others."""
    words = {part: count for part, count in counts.items() if part.isalpha()}
    unusual = rows_with(rows, parts, rare_keys(words)) if is_category(words.values()) else []
    for trait in TRAITS:
        sides = list(map(bool, map(trait, parts)))
        unusual += rows_with(rows, sides, {s for s in (False, True) if 0 < sides.count(s) <= few(len(rows))})
    unusual += numbers.outliers(rows, list(map(len, parts)))
    return unusual, 2 * sum(words.values()) > len(rows)
