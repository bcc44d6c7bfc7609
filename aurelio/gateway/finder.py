"""`aurelio_find_tools`: a ranked search over the tools' names and descriptions."""

import math
from collections.abc import Collection, Mapping, Sequence

from Stemmer import Stemmer

from aurelio.adapters.backends.mcp.protocol import encode, table
from aurelio.gateway.approval import CALL, CHANGE
from aurelio.gateway.catalogue import FIND, as_listed, takes_wrapped_arguments
from aurelio.gateway.embeddings import Embeddings
from aurelio.gateway.names import OfferedTool
from aurelio.gateway.synonyms import synonyms_by_word, words_of

SHOWN_TOOLS = 5
MAX_QUERY_CHARS = 500
ANSWER_CHARS = 6000
SUMMARY_CHARS = 200
K1, B = 0.6, 0.5
FIELD_WEIGHTS = (3, 1, 0.5)  # name, description, arguments
SYNONYM_WEIGHT = 0.7
NAME_BONUS = 0.5
WORDS_BESIDE_MEANING = 0.2  # what the best match by words adds to a cosine


def find_tools(
    tools: Sequence[OfferedTool], query: str, points: Mapping[str, str], embeddings: Embeddings | None = None
) -> str:
    """The best match always comes with its schema, and the next ones while there is room."""
    named = [tool for tool in tools if query.strip() in (tool.name, tool.original)]
    found = named or rank(tools, query[:MAX_QUERY_CHARS], embeddings)
    if not found:
        return f"No tool matches. Try other words, or a name from the description of {FIND}."
    entries: list[str] = []
    for tool in found[:SHOWN_TOOLS]:
        entry = describe(tool)
        if entries and sum(map(len, entries)) + len(entry) > ANSWER_CHARS:
            summary = " ".join(str(tool.item.get("description") or "").split())[:SUMMARY_CHARS]
            entry = f"{tool.name}: {summary}\narguments: search for this name to see them"
        point = points[tool.name]
        entries.append(entry if point == CALL else f"{entry}\n{how_to_call(tool, point)}")
    unless = "" if all(points[tool.name] == CALL for tool in found[:SHOWN_TOOLS]) else ", except where noted"
    return "\n\n".join([f"Use these with {CALL}{unless}.", *entries])


def how_to_call(tool: OfferedTool, entry_point: str) -> str:
    if entry_point == CHANGE:
        return f"{tool.name} may change something. Call it with {CHANGE}."
    wrapped = ', with its arguments under "arguments"' if takes_wrapped_arguments(tool) else ""
    return f"{tool.name} is a tool of its own. Call it directly{wrapped}."


def describe(tool: OfferedTool) -> str:
    schema = {key: value for key, value in as_listed(tool)["inputSchema"].items() if key != "$schema"}
    description = str(tool.item.get("description") or "").strip()
    return f"{tool.name}: {description}\narguments: {encode(schema).decode()}"


def rank(tools: Sequence[OfferedTool], query: str, embeddings: Embeddings | None = None) -> list[OfferedTool]:
    scores = _word_scores(tools, query)
    if embeddings and query.strip():
        scale = WORDS_BESIDE_MEANING / (max(scores, default=0) or 1)
        similarity = (embeddings.similarity(query, _sentences(tool)) for tool in tools)
        scores = [alike + scale * points for alike, points in zip(similarity, scores, strict=True)]
    ranked = sorted(zip(scores, tools, strict=True), key=lambda pair: -pair[0])
    return [tool for points, tool in ranked if points > 0]


def _sentences(tool: OfferedTool) -> tuple[str, str]:
    name = " ".join(words_of(f"{tool.backend.name} {tool.original}"))
    return name, f"{name}: {tool.item.get('description') or ''}"


def _word_scores(tools: Sequence[OfferedTool], query: str) -> list[float]:
    """BM25F, raised for a tool whose name the request covers. A word counts as itself or its best synonym."""
    stems = Stemmer("english").stemWords
    documents = _weighted_counts([[stems(words_of(text)) for text in _fields(tool)] for tool in tools])

    def rarity(terms: Collection[str]) -> float:
        holders = sum(not counts.keys().isdisjoint(terms) for counts in documents)
        return math.log(1 + (len(documents) - holders + 0.5) / (holders + 0.5))

    wanted: list[dict[str, float]] = []
    for word, synonyms in synonyms_by_word(query).items():
        own, group = stems([word]), stems([word, *synonyms])
        # Synonyms share one rarity, or an unusual word for a common action would outweigh the rest.
        weights = dict.fromkeys(group, SYNONYM_WEIGHT * rarity(group))
        wanted.append(weights | dict.fromkeys(own, rarity(own)))
    asked = set().union(*wanted)

    def score(tool: OfferedTool, counts: Mapping[str, float]) -> float:
        name = set(stems(words_of(tool.original))) - set(stems(words_of(tool.backend.name)))
        matched = sum(
            max((weights[t] * counts[t] / (K1 + counts[t]) for t in weights if t in counts), default=0)
            for weights in wanted
        )
        return matched * (1 + NAME_BONUS * len(name & asked) / max(len(name), 1))

    return list(map(score, tools, documents))


def _weighted_counts(tools: list[list[list[str]]]) -> list[dict[str, float]]:
    """Each field is measured against its own usual length, so a long description does not drown the name."""
    documents: list[dict[str, float]] = [{} for _ in tools]
    for weight, texts in zip(FIELD_WEIGHTS, zip(*tools, strict=True), strict=False):
        usual = sum(map(len, texts)) / len(texts)
        for counts, terms in zip(documents, texts, strict=True):
            for term in terms:
                counts[term] = counts.get(term, 0) + weight / (1 - B + B * len(terms) / usual)
    return documents


def _fields(tool: OfferedTool) -> list[str]:
    arguments = table(table(tool.item, "inputSchema"), "properties")
    details = ((name, table(arguments, name)) for name in arguments)
    return [
        f"{tool.backend.name} {tool.original} {tool.item.get('title') or ''}",
        str(tool.item.get("description") or ""),
        " ".join(f"{name} {about.get('description', '')} {about.get('enum', '')}" for name, about in details),
    ]
