"""The server's side of the library: its worker processes, and threads apart from those the proxy uses."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from aiohttp import web

from aurelio.brain.library.model import Document
from aurelio.brain.library.renderer import Renderer
from aurelio.brain.library.store import MissingError
from aurelio.core.errors import AurelioError, InputError, RequestError
from aurelio.router.callers import caller_of
from aurelio.server.services import SERVICES

if TYPE_CHECKING:
    from aurelio.brain.library.library import Library

T = TypeVar("T")
log = logging.getLogger(__name__)


class LibraryWorkers:
    def __init__(self) -> None:
        # Two processes, so that pages keep turning while a long book is indexed.
        self.renderer, self.indexer = Renderer(), Renderer()
        # Work that waits for a process has its own threads, so that a hang holds up no saving.
        self.file_threads = ThreadPoolExecutor(4, "library-files")
        self.render_thread = ThreadPoolExecutor(1, "library-pages")
        self.index_thread = ThreadPoolExecutor(1, "library-index")
        self._queued: set[Path] = set()

    def index_soon(self, library: "Library", document: Document) -> None:
        """Also resumes indexing that a restart cut short."""
        folder = library.store.folder / document.id
        if document.state == "indexing" and folder not in self._queued:
            self._queued.add(folder)
            self.index_thread.submit(self._index, library, document, folder)

    def _index(self, library: "Library", document: Document, folder: Path) -> None:
        try:
            library.index(document.id, self.indexer)
        except AurelioError as error:
            log.info("Indexing of document %s stopped: %s", document.id, error)
        except Exception:
            log.exception("Indexing of document %s failed", document.id)
        finally:
            self._queued.discard(folder)

    def close(self) -> None:
        self.renderer.close()
        self.indexer.close()
        for threads in (self.file_threads, self.render_thread, self.index_thread):
            threads.shutdown(cancel_futures=True)


LIBRARY_WORKERS = web.AppKey("library_workers", LibraryWorkers)


async def with_library(request: web.Request, work: Callable[["Library"], T], renders: bool = False) -> T:
    """Runs `work` in a thread, on the caller's own library."""
    services, workers = request.app[SERVICES], request.app[LIBRARY_WORKERS]

    def run() -> T:
        from aurelio.brain.brain import open_brain
        from aurelio.brain.library.library import Library

        return work(Library(open_brain(services.home, services.settings, caller_of(request).owner)))

    try:
        return await asyncio.get_running_loop().run_in_executor(
            workers.render_thread if renders else workers.file_threads, run
        )
    except MissingError as error:
        raise RequestError(404, str(error)) from error


async def with_document(
    request: web.Request, work: Callable[["Library", Document], T], renders: bool = False
) -> T:
    id = request.match_info["document"]
    return await with_library(request, lambda library: work(library, library.store.get(id)), renders)


async def with_renderer(request: web.Request, work: Callable[[Renderer, Document, Path], T]) -> T:
    def run(library: "Library", document: Document) -> T:
        if request.transport is None:
            raise RequestError(499, "The reader has moved on.")
        file = library.store.original(document.id, document.format)
        try:
            return work(request.app[LIBRARY_WORKERS].renderer, document, file)
        except InputError as error:
            raise RequestError(422, f"This part of the document cannot be shown: {error}") from error

    return await with_document(request, run, renders=True)


async def until_indexed(request: web.Request) -> None:
    """Waits on the indexing thread, so that it takes none of those that save annotations."""
    workers = request.app[LIBRARY_WORKERS]
    library, document = await with_document(request, lambda *both: both)
    if document.state == "indexing":
        await asyncio.wrap_future(workers.index_thread.submit(library.index, document.id, workers.indexer))
