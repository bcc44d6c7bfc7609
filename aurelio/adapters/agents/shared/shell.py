"""What a shell command's output will be: one file's lines, a search, text that may be a file's, or a log."""

import posixpath
import re
import shlex
from functools import cache

from aurelio.core.calls import Intent

MAX_PARSED_CHARS = 2000
COMMAND_START = r"(?:^|[;&({\n]|\|\||\b(?:do|then|else|sudo|xargs|-exec)\s)[ \t]*+(?:/[\w/]*/)?"
# After a pipe, these print what the command before them did, and no file.
FILTER = re.compile(r"(?<!\|)\|&?\s*+(?:cat|sed|head|tail|nl)\b")
PRINTS_FILE = re.compile(
    COMMAND_START
    + r"(?:sed(?!\s++-i)|head|tail|nl|awk|less|more|bat|tac|type|gc|cut|sort|perl(?= -\w*[np]e))(?![\w-])"
    # These are no everyday words, so they count behind any wrapper: ssh, docker exec, bash -c, timeout.
    r"|(?<![\w.-])(?:z?cat(?:$|\s++(?!>|<<))|sed -n|(?:head|tail) -[nc\d]|nl -b|unzip -p|(?i:get-content)\s)"
    r"|\bgit\s[^;&|\n]{0,200}?(?<=\s)(?:show\s++(?!-)[^\s:]*+:|cat-file|blame)"
    r"|\.read(?:_text)?\(\)|readFile|ReadAllText"
)
SEARCHES = re.compile(COMMAND_START + r"(?:[ef]?grep|rg|ag|ack|find|fd|ls|git\s++(?:grep|ls-files))\s")
RELATIVE_CD = re.compile(r"""\s*cd (?!['"]?[/~])""")
PATH = r"""(?P<path>[^\s'"|;&<>*?$`(){}\\-][^\s'"|;&<>*?$`(){}\\]*|'[^']+'|"[^"$`]+")"""
SED = r"""sed -n ['"]?(?P<first>\d+)(?:,(?:\d+|\$))?p(?P<more>(?:; ?\d+(?:,\d+)?p)*)['"]?"""
HEAD = r"(?P<head>head)(?: -n ?\d+| -\d+)?"
TAIL = r"tail(?: -n ?\+?\d+| -\d+)?"
WHOLE = r"(?:cat|(?P<numbered>cat -n|nl(?: -ba| -b a)))"
FILE_READS = (
    rf"{WHOLE} {PATH}",
    rf"(?P<part>{SED}|{HEAD}|{TAIL}) {PATH}",
    rf"{WHOLE} {PATH} \| (?P<part>(?:{SED}|{HEAD}|{TAIL})(?P<again> \| {TAIL}| \| head -n? ?\d+)?)",
)


def shell_intent(command: str, folder: str = "") -> Intent:
    command = command.strip()
    if len(command) <= MAX_PARSED_CHARS and (read := _file_read(command, folder)):
        return read
    if PRINTS_FILE.search(FILTER.sub("|", command)):
        numbered = bool(re.search(r"\b(?:cat -n|nl -ba)\b", command))
        return Intent("shell", command=command, exact=True, ranged=True, numbered=numbered)
    return Intent("search" if SEARCHES.search(command + " ") else "shell", command=command)


def shell_range(command: str, path: str, first: int, last: int) -> str | None:
    """None after a relative `cd`, since only some agents' shells stay in that folder."""
    if RELATIVE_CD.match(command):
        return None
    quoted = f"~/{shlex.quote(path[2:])}" if path.startswith("~/") else shlex.quote(path)
    return f"sed -n {first},{last}p {quoted}"


@cache  # not compiled at start-up
def _file_reads() -> list[re.Pattern[str]]:
    return [
        re.compile(rf"(?:cd (?P<folder>[^\s$`]+) && )?{form}(?: 2>&1| 2>/dev/null)?") for form in FILE_READS
    ]


def _file_read(command: str, folder: str) -> Intent | None:
    found = next(filter(None, (form.fullmatch(command) for form in _file_reads())), None)
    if not found:
        return None
    parts = found.groupdict()
    path = posixpath.join(folder, (parts["folder"] or "").strip("'\""), parts["path"].strip("'\""))
    first = (
        int(parts["first"]) if parts.get("first") else 1 if parts.get("head") or "part" not in parts else None
    )
    return Intent(
        "read",
        (posixpath.normpath(path),),
        command,
        ranged="part" in parts,
        first_line=None if parts.get("more") or parts.get("again") else first,
        numbered=bool(parts.get("numbered")),
        exact=True,
    )
