"""The words that people use for what tools do, so that a plain request meets a tool's own wording."""

import re

WORD = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+(?![^\W\d_A-Z])|[^\W_]+")
STOP_WORDS = """
    a about all am an and any are at be by can could did do does for from how i in into is it its me my of on
    or our please s should some that the their there these this those to us was we were what when where which
    who will with would you your
"""
SYNONYMS = """
    create make add new open start post
    get read show view see fetch retrieve load print display
    list show all enumerate
    search find look lookup query locate
    update edit change modify patch set replace
    delete remove erase drop forget clear unlink
    write save store
    send post publish
    run execute evaluate invoke
    move rename
    copy duplicate clone fork
    close quit exit stop end
    navigate open go visit browse
    review approve
    directory folder dir
    repository repo
    issue bug ticket
    relation link connect associate
    url website site link address
    screenshot picture image photo capture
    user person people member account
    database db table
    comment reply answer
    status check state
    upload attach
    request call
    type enter input fill
"""
ABBREVIATIONS = {"pr": "pull request", "prs": "pull requests", "mr": "merge request", "js": "javascript"}
ADDRESS = re.compile(r"\bhttps?://\S+|\bwww\.\S+")
FILE_NAME = re.compile(r"\w\.[a-z]{1,4}\b")
IGNORED = frozenset(STOP_WORDS.split())
GROUPS = [line.split() for line in SYNONYMS.strip().splitlines()]


def words_of(text: str) -> list[str]:
    """`getFileInfo`, `get_file_info` and `get-file-info` have the same three."""
    return [word.lower() for word in WORD.findall(text)]


def synonyms_by_word(request: str) -> dict[str, set[str]]:
    """Each word of a request that says something, with the words that could stand for it."""
    request = ADDRESS.sub("url", request)
    words = [part for word in words_of(request) for part in ABBREVIATIONS.get(word, word).split()]
    words += ["list"] if {"what", "which", "who"} & set(words) and "are" in words else []
    words += ["file"] if FILE_NAME.search(request) else []
    return {
        word: {other for group in GROUPS if {word, word.removesuffix("s")} & set(group) for other in group}
        for word in words
        if word not in IGNORED
    }
