import asyncio
import signal
from pathlib import Path

from aurelio.brain.brain import open_brain
from aurelio.brain.library import incoming
from aurelio.brain.sync.remote import Remote
from aurelio.center.knowledge.workers import LIBRARY_WORKERS
from aurelio.core.home import Home
from aurelio.core.settings import Settings
from aurelio.server.tokens import Tokens
from tests.support import documents
from tests.support.browser import log_in
from tests.support.conversations import Conversation
from tests.support.processes import aurelio_server
from tests.support.reading import add_sample, indexed, until, upload
from tests.support.syncing import sync

HIGHLIGHT = {"kind": "highlight", "part": 0, "end": 6, "quote": "Leases", "comment": "Ask the watchdog team"}


async def get(client, path):
    response = await client.get(f"/ui/api{path}")
    assert response.status == 200, await response.text()
    return await response.json()


async def test_everything_needs_a_login_and_changes_need_the_csrf_token(served):
    for path in ("/ui/api/library", "/ui/api/knowledge", f"/ui/api/library/{'0' * 16}/images/0"):
        assert (await served.client.get(path)).status == 401
    client = await log_in(served)
    response = await client.post("/ui/api/library?name=a.md", data=b"text", headers={"X-CSRF-Token": "other"})
    assert response.status == 403


async def test_one_user_cannot_reach_anothers_documents(served):
    tokens = Tokens(served.services.store, served.services.home)
    first, second = tokens.create("first"), tokens.create("second")
    id = await add_sample(await log_in(served, first), "pdf")
    client = await log_in(served, second)
    assert await get(client, "/library") == {"documents": []}
    assert await get(client, "/knowledge/passages?q=quorum") == {"passages": []}
    assert (await get(client, "/knowledge"))["items"] == []
    for path in ("", "/cover", "/parts/0", "/images/0", "/notes"):
        assert (await client.get(f"/ui/api/library/{id}{path}")).status == 404


async def test_the_place_and_annotations_survive_a_restart_and_indexing_resumes(start_center):
    running = await start_center()
    client = await log_in(running)
    running.app._subapps[0][LIBRARY_WORKERS].indexer.close()
    id = await upload(client, "a.pdf", documents.pdf())
    await client.put(f"/ui/api/library/{id}/place", json={"part": 2, "top": 0.5, "progress": 0.8})
    await client.put(f"/ui/api/library/{id}/annotations/00000001", json=HIGHLIGHT)
    assert (await client.get(f"/ui/api/library/{id}/search?q=quorum")).status == 409
    await running.stop()

    client = await log_in(await start_center())
    document = await indexed(client, id)
    assert (document["state"], document["annotations"]) == ("searchable", 1)
    assert (document["place"]["part"], document["place"]["progress"]) == (2, 0.8)


async def test_wrong_requests_are_refused_by_cause(client):
    id = await add_sample(client, "epub")
    for method, path, body, status, cause in [
        ("PUT", "/annotations/00000001", HIGHLIGHT | {"part": 3}, 400, "no part 3"),
        ("PUT", "/annotations/00000001", HIGHLIGHT | {"start": 6}, 400, "end must come after"),
        ("PUT", "/annotations/00000001", HIGHLIGHT | {"colour": "red;"}, 400, "colour"),
        ("PUT", "/annotations/00000001", {"kind": "drawing", "part": 0}, 400, "at least one point"),
        ("PUT", "/annotations/..%2Fdocument", HIGHLIGHT, 400, "letters and digits"),
        ("PUT", "/place", {"progress": 2}, 400, "progress"),
        ("GET", "/parts/3", None, 400, "no part 3"),
        ("GET", "/search?q=+", None, 400, "1 to 200"),
        ("GET", "/images/book%2Fbook.opf", None, 404, "not a picture"),
        ("GET", "/images/..%2F..%2Fcover.jpg", None, 422, "is missing"),
        ("GET", "/images/0?width=90000", None, 400, "width"),
        ("POST", "/notes", None, 400, "no highlights"),
    ]:
        response = await client.request(method, f"/ui/api/library/{id}{path}", json=body)
        assert (response.status, cause in (await response.json())["error"]) == (status, True), path


async def test_an_upload_over_the_limit_is_cut_off_and_leaves_nothing(client, scratch_home, monkeypatch):
    monkeypatch.setattr(incoming, "MAX_BYTES", 2_000_000)

    async def without_a_length():
        for _ in range(30):
            yield b"%PDF-".ljust(100_000)

    response = await client.post("/ui/api/library?name=a.pdf", data=without_a_length())
    assert "larger than 2 MB" in (await response.json())["error"]
    assert list((scratch_home / "brain" / "library").iterdir()) == []


async def test_a_picture_opened_by_itself_is_sandboxed(client):
    id = await add_sample(client, "epub", documents.epub(files={"art.svg": "<svg><script/></svg>"}))
    policy = (await client.get(f"/ui/api/library/{id}/images/art.svg")).headers["Content-Security-Policy"]
    assert {"sandbox", "default-src 'none'"} <= set(policy.split("; "))


async def test_a_renderer_that_hangs_and_then_crashes_costs_only_its_page(served, client):
    id = await add_sample(client, "pdf")
    renderer = served.app._subapps[0][LIBRARY_WORKERS].renderer
    process = renderer.process
    process.send_signal(signal.SIGSTOP)
    pages = [asyncio.create_task(client.get(f"/ui/api/library/{id}/images/0")) for _ in range(40)]
    await until(lambda: asyncio.to_thread(renderer._lock.locked))

    assert await served.send(Conversation().run("date", "Friday")) == ["Friday"]
    assert (await client.put(f"/ui/api/library/{id}/annotations/00000001", json=HIGHLIGHT)).status == 200
    assert not any(page.done() for page in pages)

    process.kill()
    [failed] = [response for response in await asyncio.gather(*pages) if response.status != 200]
    assert "crashed the renderer" in (await failed.json())["error"]


async def test_extractions_that_wait_for_the_index_hold_up_no_saving(served, client):
    with served.app._subapps[0][LIBRARY_WORKERS].indexer._lock:
        id = await upload(client, "a.pdf", documents.annotated_pdf())
        waiting = [asyncio.create_task(client.post(f"/ui/api/library/{id}/notes")) for _ in range(8)]
        async with asyncio.timeout(60):
            for name in ("00000001", "00000002"):
                assert (await client.put(f"/ui/api/library/{id}/annotations/{name}", json=HIGHLIGHT)).ok
    for response in await asyncio.gather(*waiting):
        text = (await response.json())["text"]
        assert (text.count("Marked in another reader"), text.count("Ask the watchdog team")) == (1, 2)


async def test_extracted_notes_sync_to_a_central_server(served, client, tmp_path):
    id = await add_sample(client, "pdf")
    await client.put(f"/ui/api/library/{id}/annotations/00000001", json=HIGHLIGHT)
    notes = await (await client.post(f"/ui/api/library/{id}/notes")).json()
    brain = open_brain(served.services.home, served.services.settings)

    with aurelio_server(tmp_path, served.provider.url) as central:
        await asyncio.to_thread(sync, brain, Remote(central.url, None))
    [hit] = open_brain(Home.at(tmp_path), Settings()).search("watchdog")
    assert Path(hit.entry.path).read_bytes() == Path(notes["entry"]["path"]).read_bytes()
    assert Path(hit.entry.path).is_relative_to(tmp_path)
