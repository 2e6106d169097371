"""`view`: the explorer on loopback, behind the token in its launch address."""

import secrets
import socket
import threading
import webbrowser
from contextlib import suppress
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from hypograph.blocking import wait_for
from hypograph.errors import HypographError, InputError
from hypograph.explorer.live import LiveRun
from hypograph.explorer.page import page
from hypograph.files import PathLike, well_formed
from hypograph.settings import Settings

_MAX_BODY_BYTES = 500_000
_HEADERS = {
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


def create_app(live: LiveRun, port: int, token: str) -> Starlette:
    hosts = {f"127.0.0.1:{port}", f"localhost:{port}"}
    shell = "".join(page([], live=True))

    def refusal(request: Request) -> str | None:
        host, origin = request.headers.get("host"), request.headers.get("origin")
        if host not in hosts or origin not in (None, f"http://{host}"):
            return "This page answers only to its own address on this machine."
        offered = request.headers.get("x-token") or request.query_params.get("token", "")
        if not secrets.compare_digest(offered.encode(), token.encode()):
            return "Open the whole address that `hypograph view` printed, with its token."
        return None

    async def handle(request: Request) -> Response:
        if reason := refusal(request):
            return PlainTextResponse(reason, 403, _HEADERS)
        if not (name := request.path_params.get("name")):
            return HTMLResponse(shell, headers=_HEADERS)
        try:
            if request.method == "POST":
                await run_in_threadpool(live.change, name, await _fields(request))
                return JSONResponse({}, headers=_HEADERS)
            return JSONResponse(await run_in_threadpool(live.get, name), headers=_HEADERS)
        except HypographError as error:
            return PlainTextResponse(str(error), 400, _HEADERS)

    return Starlette(
        routes=[Route("/", handle), Route("/api/{name:path}", handle, methods=["GET", "POST"])]
    )


async def _fields(request: Request) -> dict[str, str]:
    if not 0 < int(request.headers.get("content-length", 0)) <= _MAX_BODY_BYTES:
        raise InputError("That text is empty or too long. Shorten it.")
    try:
        return {name: well_formed(value) for name, value in (await request.json()).items()}
    except (ValueError, AttributeError, RecursionError):
        raise InputError("The request is not a JSON object of texts. Reload the page.") from None


def _prepare(live: LiveRun) -> None:
    """Rank while the browser opens. If this fails, the page's own request will say why."""
    with suppress(HypographError):
        live.get("overview")


def view(
    run: PathLike, *, port: int = 0, browser: bool = True, settings: Settings | None = None
) -> None:
    """Serve until interrupted. The model in `settings` answers the page's questions."""
    live, token = LiveRun(Path(run), settings or Settings.load()), secrets.token_urlsafe(18)
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise InputError(
            f"Cannot listen on port {port}: {error.strerror}. Leave --port out."
        ) from None
    port = listener.getsockname()[1]
    address = f"http://127.0.0.1:{port}/?token={token}"
    print(address, flush=True)
    threading.Thread(target=_prepare, args=(live,), daemon=True).start()
    if browser:
        webbrowser.open(address)
    # The access log would hold the token.
    config = uvicorn.Config(
        create_app(live, port, token), log_level="error", access_log=False, lifespan="off"
    )
    server = uvicorn.Server(config)
    with listener:
        wait_for(server.serve([listener]))
