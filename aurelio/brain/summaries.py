"""A conversation's summary, made of its own words: the task, the files touched and the outcome."""

import os
import posixpath
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from aurelio.adapters.agents.shared.opening import own_words
from aurelio.brain import folders, markdown
from aurelio.brain.brain import Brain
from aurelio.brain.index import load
from aurelio.brain.markdown import one_line
from aurelio.core.errors import InputError
from aurelio.core.home import write_atomically
from aurelio.core.redaction import redact
from aurelio.core.tokens import count_tokens

MASKING = "2"  # in the front matter; a summary with an older version is masked again
MAX_TOKENS = 390  # with the title and the front matter
FRONT_MATTER_TOKENS = 55
KEPT_CHARS = 3000  # of each text, until it is summarised
KEPT_FILES = 200
KEPT_REQUESTS = 3


@dataclass
class ConversationFacts:
    agent: str
    conversation: str
    task: str = ""
    later: list[str] = field(default_factory=list)
    edited: dict[str, None] = field(default_factory=dict)
    read: dict[str, None] = field(default_factory=dict)
    outcome: str = ""

    def add_request(self, prose: str) -> None:
        if words := own_words(prose)[:KEPT_CHARS]:
            self.later = [*self.later, words][-KEPT_REQUESTS:] if self.task else []
            self.task = self.task or words

    def add_file(self, path: str, edited: bool) -> None:
        files = self.edited if edited else self.read
        if len(files) < KEPT_FILES:
            files[path[:300]] = None

    @property
    def name(self) -> str:
        """After a compaction the task differs, so the earlier part keeps a summary of its own."""
        key = f"{self.conversation} {self.task}".encode(errors="replace")
        return f"{folders.SUMMARIES}/{folders.slug(self.agent)}-{folders.digest_of(key)[:12]}.md"


def save_summary(brain: Brain, facts: ConversationFacts) -> None:
    """It goes to the personal folder, so that what was said is never committed with a project."""
    title, text = summarise(facts)
    content = markdown.compose("", {"title": title, "tags": [facts.agent], "masking": int(MASKING)}, text)
    with folders.disk_errors():
        folders.write_file(brain.personal, facts.name, content.replace("\0", "\ufffd").encode())
    brain.reindex(brain.personal, [facts.name])


def summarise(facts: ConversationFacts) -> tuple[str, str]:
    """The title and the text. Keys are removed before anything is shortened, so no half of one is left."""
    task, outcome = redact(facts.task), redact(facts.outcome[:KEPT_CHARS])
    later = [redact(request) for request in facts.later]
    paths = [*facts.edited, *(path for path in facts.read if path not in facts.edited)]
    root = _common_folder(paths)
    names = [redact(path.removeprefix(root)) for path in paths]
    scale = 1.5
    while True:
        title = one_line(task, int(min(80, 120 * scale)) + 2)
        parts = {
            "Task": one_line(task, int(400 * scale) + 2),
            "Then": " / ".join(one_line(request, int(90 * scale) + 2) for request in later),
            "Folder": one_line(redact(root), int(200 * scale) + 2),
            "Edited": _listed(names[: len(facts.edited)], int(260 * scale)),
            "Read": _listed(names[len(facts.edited) :], int(140 * scale)),
            "Outcome": one_line(outcome, int(500 * scale) + 2),
        }
        text = "\n\n".join(f"{label}: {part}" for label, part in parts.items() if part)
        if count_tokens(f"{title}\n{text}") <= MAX_TOKENS - FRONT_MATTER_TOKENS:
            return title, text
        scale *= 0.8


def _common_folder(paths: list[str]) -> str:
    parents = [posixpath.dirname(path) for path in paths if path.startswith("/")]
    shared = posixpath.commonpath(parents or ["/"])
    return "" if shared == "/" else f"{shared}/"


def _listed(names: list[str], chars: int) -> str:
    shown: list[str] = []
    for name in names:
        chars -= len(name) + 2
        if chars >= 0:
            shown.append(" ".join(name.split()))
    hidden = len(names) - len(shown)
    return ", ".join([*shown, f"{hidden} more"] if hidden else shown)


def clean_summaries(personal: Path, unused_since: float) -> None:
    """Delete those last written before then, and mask what an earlier release left in the others."""
    for path in folders.inside(personal, folders.SUMMARIES).glob("*.md"):
        with suppress(FileNotFoundError, InputError):
            status = path.lstat()
            if status.st_mtime < unused_since:
                path.unlink()
            elif not path.is_symlink() and (masked := _masked_again(load(path))):
                write_atomically(path, masked.encode())
                os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def _masked_again(content: str) -> str | None:
    fields, text = markdown.split_front_matter(content)
    if fields.get("masking") == MASKING:
        return None
    # Each part was put on one line, so its label and the rows of its tables get their own lines back.
    parts = (re.sub(r"^(\w+:) ", "\\1\n", part).replace("| |", "|\n|") for part in text.split("\n\n"))
    masked = [one_line(redact(part), len(part) * 3 + 2) for part in parts]
    # The title is the start of the task, perhaps cut in the middle of a password.
    title = one_line(masked[0].removeprefix("Task: "), 82) if masked[0].startswith("Task: ") else None
    title = title or redact(one_line(fields.get("title")))
    return markdown.compose(content, {"title": title, "masking": int(MASKING)}, "\n\n".join(masked))
