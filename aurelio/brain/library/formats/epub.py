"""EPUB 2 and 3. The reader has its own typography, so only a few properties of a book's styles are kept."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from io import BytesIO
from pathlib import Path
from xml.etree.ElementTree import Element

from PIL import Image

from aurelio.brain.library.formats.archive import Archive, resolve
from aurelio.brain.library.formats.markup import ChapterBuilder, read_markup
from aurelio.brain.library.formats.pictures import encode_cover
from aurelio.brain.library.model import Chapter, Contents, Heading, PartText
from aurelio.core.errors import InputError

CONTAINER = "META-INF/container.xml"
ENCRYPTION = "META-INF/encryption.xml"
# These only scramble embedded fonts; the text is in the clear.
FONT_OBFUSCATION = {"http://www.idpf.org/2008/embedding", "http://ns.adobe.com/pdf/enc#RC"}
EPUB_TYPE = "{http://www.idpf.org/2007/ops}type"
MAX_OUTLINE_DEPTH = 10
FRONT_PARTS = 4  # a cover and a title page may come before the first heading
STYLES = {
    "italic": re.compile(r"font-style\s*:\s*italic"),
    "bold": re.compile(r"font-weight\s*:\s*(bold|[6-9]00)"),
    "centre": re.compile(r"text-align\s*:\s*center"),
}


class EpubReader:
    def __init__(self, path: Path) -> None:
        self.archive = Archive(path)
        if CONTAINER not in self.archive:
            raise InputError(f"it is a ZIP archive but not an EPUB: it has no {CONTAINER}.")
        if ENCRYPTION in self.archive:
            methods = self.archive.xml(ENCRYPTION).iterfind(".//{*}EncryptionMethod")
            if {method.get("Algorithm") for method in methods} - FONT_OBFUSCATION:
                raise InputError("the EPUB is protected by DRM, so only its seller's reader can open it.")
        root = self.archive.xml(CONTAINER).find(".//{*}rootfile")
        self.package_name = root.get("full-path", "") if root is not None else "the package file"
        self.package = self.archive.xml(self.package_name)
        self.items = {item.get("id"): item for item in self.package.iterfind("{*}manifest/{*}item")}
        listed = (self.items.get(each.get("idref")) for each in self.package.iterfind("{*}spine/{*}itemref"))
        self.spine = [item for item in listed if item is not None]
        self.parts = {self._name(item): number for number, item in enumerate(self.spine)}
        if not self.spine:
            raise InputError("the EPUB is damaged: it lists no chapters.")
        if missing := [name for name in self.parts if name not in self.archive]:
            raise InputError(f"the EPUB is damaged: {missing[0][:100]} is missing.")

    def contents(self) -> Contents:
        return Contents(
            title=next(iter(self._metadata("title")), ""),
            author=", ".join(self._metadata("creator")),
            tags=self._metadata("subject"),
            language=next(iter(self._metadata("language")), ""),
            outline=self._outline(),
            weights=[self.archive.entries[self._name(item)].file_size + 1 for item in self.spine],
            cover=self._cover(),
            first_heading=self._first_heading(),
        )

    def part(self, number: int) -> Chapter:
        return self._read(number).chapter()

    def text(self, number: int, anchors: list[str]) -> PartText:
        return self._read(number).part_text(anchors)

    def image(self, name: str, width: int) -> bytes:
        return self.archive.read(name)

    def _read(self, number: int) -> ChapterBuilder:
        base = self._name(self.spine[number])

        def link(href: str) -> dict[str, str]:
            name, anchor = resolve(base, href)
            return {"data-part": str(self.parts[name]), "data-anchor": anchor} if name in self.parts else {}

        def picture(source: str) -> dict[str, str]:
            name = resolve(base, source)[0]
            return {"data-image": name} if name in self.archive else {}

        is_picture = self.spine[number].get("media-type", "").startswith("image/")
        return read_markup(
            '<img src="#">' if is_picture else self.archive.text(base), link, picture, self._styles
        )

    def _name(self, item: Element) -> str:
        return resolve(self.package_name, item.get("href", ""))[0]

    def _metadata(self, tag: str) -> list[str]:
        return [each.text for each in self.package.iterfind(f"{{*}}metadata//{{*}}{tag}") if each.text]

    def _items_with(self, attribute: str, value: str) -> list[str]:
        return [self._name(item) for item in self.items.values() if value in item.get(attribute, "").split()]

    def _first_heading(self) -> str:
        for number in range(min(len(self.spine), FRONT_PARTS)):
            with suppress(InputError):
                if title := next((title for _, title, _ in self._read(number).headings if title.strip()), ""):
                    return title
        return ""

    def _cover(self) -> bytes:
        declared = (
            self.items.get(meta.get("content")) for meta in self.package.iterfind(".//*[@name='cover']")
        )
        names = [self._name(item) for item in declared if item is not None]
        for name in self._items_with("properties", "cover-image") + names:
            with suppress(InputError, OSError, Image.DecompressionBombError):
                return encode_cover(
                    Image.open(BytesIO(self.archive.read(name)), formats=("JPEG", "PNG", "GIF", "WEBP"))
                )
        return b""

    def _outline(self) -> list[Heading]:
        """From EPUB 3's navigation document, EPUB 2's NCX, or failing both the chapters' own headings."""
        ncx = self._items_with("media-type", "application/x-dtbncx+xml")
        for name in self._items_with("properties", "nav") + ncx:
            with suppress(InputError):
                entries = navigation_entries(self.archive.xml(name))
                targets = [(level, title, *resolve(name, href)) for level, title, href in entries]
                outline = [
                    Heading(level, title, self.parts[entry], anchor)
                    for level, title, entry, anchor in targets
                    if entry in self.parts
                ]
                if outline:
                    return outline
        return [each for number in range(len(self.spine)) for each in self._read(number).outline(number)]

    @cached_property
    def _styles(self) -> dict[str, set[str]]:
        """Converted books mark italics and centring by class alone."""
        styles: dict[str, set[str]] = {}
        for name in self._items_with("media-type", "text/css"):
            with suppress(InputError):
                for rule in re.sub(r"(?s)/\*.*?(\*/|$)", "", self.archive.text(name)).split("}"):
                    selectors, _, declarations = rule.rpartition("{")
                    found = {style for style, pattern in STYLES.items() if pattern.search(declarations)}
                    for selector in selectors.split(","):
                        if simple := re.fullmatch(r"\w*\.([\w-]+)", selector.strip()):
                            styles.setdefault(simple[1], set()).update(found)
        return styles


def navigation_entries(root: Element) -> Iterator[tuple[int, str, str]]:
    lists = (nav for nav in root.iterfind(".//{*}nav") if "toc" in nav.get(EPUB_TYPE, "toc").split())
    return nested_entries(next(lists, root), 0)


def nested_entries(parent: Element, level: int) -> Iterator[tuple[int, str, str]]:
    for path in ("{*}ol/{*}li", "{*}navMap/{*}navPoint", "{*}navPoint"):
        for entry in parent.iterfind(path):
            if (link := entry.find("{*}a")) is not None:
                yield level, "".join(link.itertext()), link.get("href", "")
            elif (content := entry.find("{*}content")) is not None:
                yield level, entry.findtext("{*}navLabel/{*}text", ""), content.get("src", "")
            if level < MAX_OUTLINE_DEPTH:
                yield from nested_entries(entry, level + 1)
