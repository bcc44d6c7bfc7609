"""A document's HTML as a tree of harmless elements, which the reader builds node by node."""

import re
import unicodedata
from collections.abc import Callable, Mapping
from html.parser import HTMLParser

import nh3

from aurelio.brain.library.model import Chapter, Element, Heading, PartText


def names(text: str) -> set[str]:
    return set(text.split())


BLOCKS = names(
    "address article aside blockquote caption dd details div dl dt figcaption figure footer h1 h2 h3 h4 h5 "
    "h6 header hr li nav ol p pre section summary table tbody tfoot thead tr ul"
)
INLINE = names(
    "a abbr b bdi br cite code del dfn em i img ins kbd q rp rt ruby s samp small span strong sub sup td th "
    "tt u var"
)
MATHML = names(
    "math mfrac mi mn mo mover mroot mrow msqrt msub msubsup msup mtable mtd mtext mtr munder munderover"
)
EMPTY = names("br hr img")
DROPPED_WITH_CONTENT = names("script style title iframe object template svg annotation")
COPIED_ATTRIBUTES = ("colspan", "rowspan", "start", "dir", "lang", "alt")
CALLOUTS = names("admonition note tip warning caution important sidebar")
NOTE_REFERENCES = names("footnote-reference footnote-ref noteref doc-noteref")
NOTES = names("footnote endnote rearnote doc-footnote doc-endnote")
ROLE_ATTRIBUTES = ("class", "role", "epub:type")
MAX_DEPTH = 100
CLEANER = nh3.Cleaner(
    tags=BLOCKS | INLINE | MATHML,
    clean_content_tags=DROPPED_WITH_CONTENT,
    attributes={"*": {"id", *ROLE_ATTRIBUTES, *COPIED_ATTRIBUTES}, "a": {"href", "name"}, "img": {"src"}},
    url_schemes={"http", "https", "mailto", "data"},
    link_rel=None,
)
# An HTML parser takes XHTML's <title/> or <a id="x"/> for an opening tag that swallows what follows.
SELF_CLOSED = re.compile(r"<(?!(?:br|hr|img)\b)([A-Za-z][\w:-]*)([^<>]*)/>")
# Books wrap their cover and full-page pictures in SVG, to scale them.
WRAPPED_PICTURE = re.compile(
    r"""<svg\b[^<>]*>\s*<image\b[^<>]*?href=("[^"]*"|'[^']*')[^<>]*>.{0,40}?</svg>""", re.S
)
INLINE_PICTURE = re.compile(r"data:image/(png|jpeg|gif|webp);base64,")
WEB_LINK = re.compile(r"https?://|mailto:", re.I)

# Gives the attributes that lead to a target inside the document, or none.
Resolver = Callable[[str], dict[str, str]]


class ChapterBuilder(HTMLParser):
    """Collapses white space and ends each block with a newline, so that the tree's strings read as text."""

    def __init__(self, link: Resolver, picture: Resolver, styles: Mapping[str, set[str]]) -> None:
        super().__init__()
        self.link, self.picture, self.styles = link, picture, styles
        self.stack = [Element("div", {}, [])]
        self.too_deep = 0
        self.preformatted = 0
        self.pieces: list[str] = []
        self.length = 0
        self.anchors: dict[str, int] = {}
        self.headings: list[tuple[int, str, int]] = []  # level, title, offset
        self.heading_start = (0, 0)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {name: value or "" for name, value in attrs}
        if tag in BLOCKS:
            self._end_line()
        for name in filter(None, (given.get("id"), given.get("name"))):
            self.anchors.setdefault(name, self.length)
        if len(self.stack) > MAX_DEPTH:
            self.too_deep += tag not in EMPTY
            return
        if tag == "br":
            self._write("\n")
            if self.preformatted:
                return
        element = Element(tag, self._attributes(tag, given), [])
        self.stack[-1].children.append(element)
        if tag not in EMPTY:
            self.stack.append(element)
        self.preformatted += tag == "pre"
        if re.fullmatch("h[1-6]", tag):
            self.heading_start = len(self.pieces), self.length

    def handle_endtag(self, tag: str) -> None:
        if self.too_deep:
            self.too_deep -= 1
            return
        if tag != self.stack[-1].tag or len(self.stack) == 1:
            return
        if re.fullmatch("h[1-6]", tag):
            piece, offset = self.heading_start
            self.headings.append((int(tag[1]), "".join(self.pieces[piece:]), offset))
        if tag in BLOCKS:
            self._end_line()
        elif tag in ("td", "th"):
            self.handle_data(" ")
        self.preformatted -= tag == "pre"
        self.stack.pop()

    def handle_data(self, data: str) -> None:
        data = unicodedata.normalize("NFC", data)  # as a search will be typed
        if not self.preformatted:
            data = re.sub(r"[ \t\r\n\f]+", " ", data)
            if not self.pieces or self.pieces[-1][-1] in " \n":
                data = data.lstrip(" ")
        if data:
            self._write(data)

    def _end_line(self) -> None:
        if self.pieces and not self.pieces[-1].endswith("\n"):
            self._write("\n")

    def _write(self, text: str) -> None:
        self.stack[-1].children.append(text)
        self.pieces.append(text)
        self.length += len(text)

    def _attributes(self, tag: str, given: dict[str, str]) -> dict[str, str]:
        kept = {name: given[name] for name in COPIED_ATTRIBUTES if name in given}
        classes = given.get("class", "").split()
        styles = {style for name in classes for style in self.styles.get(name, ())}
        if tag in BLOCKS and CALLOUTS.intersection(classes):
            styles.add("callout")
        roles = {role for name in ROLE_ATTRIBUTES for role in given.get(name, "").split()}
        if tag in BLOCKS and tag != "dl" and NOTES & roles:
            styles.add("footnote")
        if tag == "a" and NOTE_REFERENCES & roles:
            styles.add("raised")
        if styles:
            kept["data-look"] = " ".join(sorted(styles))
        if href := given.get("href"):
            kept |= {"href": href} if WEB_LINK.match(href) else self.link(href)
        if source := given.get("src"):
            kept |= {"src": source} if INLINE_PICTURE.match(source) else self.picture(source)
        return kept

    def chapter(self) -> Chapter:
        return Chapter(self.stack[0], self.anchors)

    def part_text(self, anchors: list[str]) -> PartText:
        return PartText("".join(self.pieces), {name: self.anchors.get(name, 0) for name in anchors})

    def outline(self, part: int) -> list[Heading]:
        return [Heading(level - 1, title, part, offset=offset) for level, title, offset in self.headings]


def read_markup(
    html: str, link: Resolver, picture: Resolver, styles: Mapping[str, set[str]]
) -> ChapterBuilder:
    html = SELF_CLOSED.sub(r"<\1\2></\1>", WRAPPED_PICTURE.sub(r"<img src=\1>", html))
    builder = ChapterBuilder(link, picture, styles)
    builder.feed(CLEANER.clean(html))
    builder.close()
    return builder
