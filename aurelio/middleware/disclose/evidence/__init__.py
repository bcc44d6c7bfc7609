"""Which records are routine: those whose template is common, and none of whose fields is unusual for it.

A record is a line of a log, a row of a table or a row of a JSON array. No word is known to be bad news:
the only evidence is what the other records of the same result hold.
"""

import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence, Set

from msgspec import Struct, field

from aurelio.middleware.disclose.evidence.fields import FREE_TEXT_WORDS, examine, with_new_words
from aurelio.middleware.disclose.evidence.numbers import broken_equalities
from aurelio.middleware.disclose.evidence.rarity import MIN_ALIKE, Rows, rare_keys, rows_with
from aurelio.middleware.disclose.evidence.templates import Record, columns, mine_templates

RARE_SHARE = 0.035  # of a template's records: an unusual value that no more of them have is always shown
MIN_RARE = 5  # records
UNCOMMON_SHARE = 0.12  # one that no more have is shown while it fits in the next share
SHOWN_SHARE = 0.3  # of the text
MAX_EXAMPLES = 4  # a field with no more values than this shows each of them once
NAME = re.compile(r"[^\W\d]\w{2,}")
TEST_TITLE = "title of a passed test"  # a field whose free text is no reason to show the record


class Template(Struct):
    rows: Rows
    has_names: bool = False  # a field holds words that differ from row to row, so that none stands out


class Evidence(Struct):
    templates: list[Template] = field(default_factory=list)  # the common ones
    shown: set[int] = field(default_factory=set)
    counted: set[int] = field(default_factory=set)  # unusual, but too many to show: a gap must report them


def weigh_records(
    records: Sequence[Record], keys: Sequence[Hashable], asked: Set[str], gap_chars: int, sentences: bool
) -> Evidence:
    """Records with different `keys` never share a template. `asked` has the names in the conversation,
    and `sentences` says that neighbouring fields may be the words of one text."""
    groups = mine_templates(records, keys)
    evidence = Evidence()
    unusual = [(groups[at], len(records)) for at in rare_keys(dict(enumerate(map(len, groups))))]
    for rows in groups:
        if len(rows) < MIN_ALIKE:
            evidence.shown.update(rows)
        else:
            evidence.templates.append(template := Template(rows))
            found = _examine_template(template, records, asked, sentences, evidence.shown)
            unusual += ((having, len(rows)) for having in found)
    sizes = [sum([len(value) + 1 for _, value in record]) for record in records]
    # Where templates are mixed, a shown line may bring along the nearest line of each of the others.
    neighbours = max(0, len(evidence.templates) - 1) * sum(sizes) // max(1, len(sizes))
    _show_or_count(evidence, unusual, sizes, gap_chars and gap_chars + neighbours)
    return evidence


def _examine_template(
    template: Template, records: Sequence[Record], asked: Set[str], sentences: bool, shown: set[int]
) -> list[Rows]:
    """Gives the rows of each unusual value. Adds examples, and rows that cannot be judged, to `shown`."""
    rows, names_in_a_row, free_text = template.rows, 0, False
    texts = [" ".join([value for _, value in records[row]]) for row in rows]
    unusual = list(broken_equalities(rows, texts))
    shown.add(rows[0])
    for name, (own_rows, values) in columns(records, rows).items():
        found = examine(own_rows, values)
        if name == TEST_TITLE and len(set(found.unjudged).union(*found.unusual)) > len(rows) // 5:
            continue
        unusual += found.unusual
        shown.update(found.unjudged, _examples(own_rows, values, asked))
        if len(own_rows) < MIN_ALIKE:
            shown.update(own_rows)
        template.has_names |= found.has_names
        names_in_a_row = names_in_a_row + 1 if found.has_names else 0
        free_text |= names_in_a_row >= FREE_TEXT_WORDS
    if sentences and template.has_names:
        new = with_new_words(rows, texts)
        shown.update(new if free_text or len(new) <= len(rows) // 10 else ())
    return unusual


def _examples(rows: Rows, values: list[str], asked: Set[str]) -> Iterator[int]:
    """One row for each value of a category, and the few rows that have a name from the conversation."""
    counts = Counter(values)
    if len(counts) <= MAX_EXAMPLES:
        yield from (rows[values.index(value)] for value in counts)
    for name in asked & set(NAME.findall(" ".join(counts))):
        having = {value for value in counts if name in value and name in NAME.findall(value)}
        if sum(counts[value] for value in having) <= max(MIN_RARE, RARE_SHARE * len(rows)):
            yield from (row for group in rows_with(rows, values, having) for row in group)


def _show_or_count(
    evidence: Evidence, unusual: list[tuple[Rows, int]], sizes: list[int], gap_chars: int
) -> None:
    """`unusual` has each value's rows, and among how many they are. One that is too frequent to be shown
    every time shows its first and last row, and is counted."""

    def cost(rows: Set[int]) -> int:
        return sum(sizes[row] + gap_chars * (row + 1 not in rows) for row in rows)

    rare = {row for rows, among in unusual if len(rows) <= max(MIN_RARE, RARE_SHARE * among) for row in rows}
    room = SHOWN_SHARE * sum(sizes) - cost(rare - evidence.shown)
    evidence.shown |= rare
    for rows in sorted((set(rows) for rows, _ in unusual), key=cost):
        needed = cost(rows - evidence.shown)
        burst = max(rows) - min(rows) < 2 * len(rows) and len(rows) <= SHOWN_SHARE * len(sizes)
        if burst or not needed or (needed <= room and len(rows) <= UNCOMMON_SHARE * len(sizes)):
            evidence.shown |= rows
            room -= needed
        else:
            evidence.shown.update((min(rows), max(rows)))
            evidence.counted |= rows
