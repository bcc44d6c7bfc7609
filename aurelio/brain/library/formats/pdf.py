"""PDF, through pdfium. Its build has no JavaScript engine and fetches nothing."""

import ctypes
import math
import re
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from aurelio.brain.library.formats.pdf_page import PageText, find_annotations, is_scan, page_fractions
from aurelio.brain.library.formats.pictures import COVER_SIZE, encode_cover, encode_jpeg
from aurelio.brain.library.model import Contents, Heading, Link, Page, PartText
from aurelio.core.errors import InputError

MAX_PAGES = 20_000
MAX_HEADINGS = 10_000
MAX_PIXELS = 24_000_000
MAX_JPEG_SIDE = 65_000
A4 = (595.0, 842.0)
REFUSALS = {
    raw.FPDF_ERR_PASSWORD: "the PDF is encrypted with a password. Save a copy without it, and add that.",
    raw.FPDF_ERR_SECURITY: "the PDF is protected by DRM or an unknown kind of encryption.",
}


class PdfReader:
    def __init__(self, path: Path) -> None:
        try:
            self.pdf = pdfium.PdfDocument(path)
        except pdfium.PdfiumError as error:
            raise InputError(REFUSALS.get(error.err_code, "the PDF is damaged or incomplete.")) from error
        if len(self.pdf) > MAX_PAGES:
            raise InputError(f"the PDF has more than {MAX_PAGES:,} pages.")

    def contents(self) -> Contents:
        pages = [self._size(number) for number in range(len(self.pdf))]
        outline = self._outline(pages)
        first = self._first_readable_page()
        return Contents(
            title=self._metadata("Title"),
            author=self._metadata("Author"),
            tags=re.split("[,;]", self._metadata("Keywords")),
            language="",
            outline=outline,
            weights=[1] * len(pages),
            pages=pages,
            cover=encode_cover(self._draw(first, COVER_SIZE[0])),
            first_heading=PageText(self.pdf[first]).largest_line() or (outline[0].title if outline else ""),
        )

    def part(self, number: int) -> Page:
        page = self.pdf[number]
        return Page(PageText(page).words(), self._links(page))

    def text(self, number: int, anchors: list[str]) -> PartText:
        try:
            page = self.pdf[number]
            text = PageText(page)
        except pdfium.PdfiumError:
            return PartText("", {})  # one damaged page must not keep the others from being searched
        offsets = {anchor: text.offset_below(float(anchor)) for anchor in anchors if anchor}
        return PartText(text.text, offsets, find_annotations(page, text, number), is_scan(page, text.text))

    def image(self, name: str, width: int) -> bytes:
        if not name.isdecimal() or int(name) >= len(self.pdf):
            raise InputError("the PDF has no such page.")
        return encode_jpeg(self._draw(int(name), width))

    def _first_readable_page(self) -> int:
        for number in range(len(self.pdf)):
            with suppress(pdfium.PdfiumError):
                self.pdf[number].close()
                return number
        raise InputError("the PDF is damaged: none of its pages can be opened.")

    def _draw(self, number: int, pixels: int) -> Any:
        page = self.pdf[number]
        width, height = page.get_size()
        scale = min(pixels / width, math.sqrt(MAX_PIXELS / (width * height)), MAX_JPEG_SIDE / height)
        return page.render(scale=scale, rev_byteorder=True).to_pil().convert("RGB")

    def _metadata(self, key: str) -> str:
        try:
            return str(self.pdf.get_metadata_value(key))
        except UnicodeDecodeError:
            return ""

    def _size(self, number: int) -> tuple[float, float]:
        size = raw.FS_SIZEF()
        if raw.FPDF_GetPageSizeByIndexF(self.pdf, number, size) and min(size.width, size.height) >= 1:
            return round(size.width, 1), round(size.height, 1)
        return A4

    def _outline(self, pages: list[tuple[float, float]]) -> list[Heading]:
        outline = []
        for bookmark in islice(self.pdf.get_toc(), MAX_HEADINGS):
            destination = raw.FPDFBookmark_GetDest(self.pdf, bookmark)
            part = raw.FPDFDest_GetDestPageIndex(self.pdf, destination) if destination else -1
            if 0 <= part < len(pages):
                try:
                    title = bookmark.get_title()
                except UnicodeDecodeError:
                    continue
                outline.append(Heading(bookmark.level, title, part, anchor_of(destination, pages[part][1])))
        return outline

    def _links(self, page: Any) -> list[Link]:
        links = []
        to_box = page_fractions(page)
        position, link, rect = ctypes.c_int(0), raw.FPDF_LINK(), raw.FS_RECTF()
        while raw.FPDFLink_Enumerate(page, position, ctypes.byref(link)):
            raw.FPDFLink_GetAnnotRect(link, rect)
            box = to_box(rect)
            if destination := raw.FPDFLink_GetDest(self.pdf, link):
                part = raw.FPDFDest_GetDestPageIndex(self.pdf, destination)
                if 0 <= part < len(self.pdf):
                    links.append(Link(box, part=part, anchor=anchor_of(destination, self._size(part)[1])))
            elif action := raw.FPDFLink_GetAction(link):
                buffer = ctypes.create_string_buffer(4096)
                raw.FPDFAction_GetURIPath(self.pdf, action, buffer, len(buffer))
                url = buffer.value.decode(errors="replace")
                if url.lower().startswith(("http://", "https://", "mailto:")):
                    links.append(Link(box, url=url))
        return links


def anchor_of(destination: Any, page_height: float) -> str:
    has_x, has_y, has_zoom = (raw.FPDF_BOOL() for _ in range(3))
    x, y, zoom = (raw.FS_FLOAT() for _ in range(3))
    if raw.FPDFDest_GetLocationInPage(destination, has_x, has_y, has_zoom, x, y, zoom) and has_y:
        return f"{min(1.0, max(0.0, 1 - y.value / page_height)):.4f}"
    return ""
