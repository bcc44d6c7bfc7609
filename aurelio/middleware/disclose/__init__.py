"""Progressive disclosure: a large result shows what matters for its kind, and recall gives the rest."""

from aurelio.core.passage import Passage
from aurelio.middleware.context import StageContext
from aurelio.middleware.stage import Label, Stage


def disclose(passage: Passage, context: StageContext) -> Passage:
    from aurelio.middleware.disclose.folding import fold  # its patterns would slow down start-up

    return fold(passage, context)


STAGE = Stage(
    Label("Disclose", "Shows the telling part of long output, with a way to the rest."),
    disclose,
    hides={"log", "search", "diff", "json", "other"},
)
