"""The HTTP port: the Open Inference Protocol's REST API, probes and metrics."""

import asyncio
import re
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from math import inf
from socket import socket
from time import perf_counter
from typing import Any, NamedTuple
from urllib.parse import unquote

import orjson
from aiohttp import web
from aiohttp.http import HttpProcessingError

from hedgerow.errors import HedgerowError, InputError
from hedgerow_proto.errors import AuthenticationError, DeadlineError, UnavailableError, status_of
from hedgerow_server.apis import oip, oip_rest
from hedgerow_server.apis.oip_rest import JSON_LENGTH, Body, RestApi
from hedgerow_server.batch import Batch
from hedgerow_server.calls import Call
from hedgerow_server.limits import require_request_bytes
from hedgerow_server.metrics.families import Snapshot, exposition
from hedgerow_server.priority import in_background
from hedgerow_server.security import Credentials
from hedgerow_server.service import Service
from hedgerow_server.transports.transfers import TICK_SECONDS, Transfers

_MODEL_PATH = re.compile(r"/v2/models/([^/]+)(?:/versions/([^/]+))?(?:/(infer|ready|config))?")
_PATHS = {
    **dict.fromkeys(("/healthz", "/v2/health/live"), "live"),
    **dict.fromkeys(("/readyz", "/v2/health/ready"), "server ready"),
    **dict.fromkeys(("/v2", "/v2/"), "server metadata"),
    "/metrics": "metrics",
}
_QUERIES = {"ready": oip.model_ready, "config": oip.model_config, "metadata": oip.model_metadata}
_JSON = {"Content-Type": "application/json"}
_WRITE_BYTES = 2**16  # More than this may have to wait for its reader.
_PIECES_A_WRITE = 16
_LAST_WRITE_SECONDS = 1


class _Route(NamedTuple):
    action: str
    api: RestApi


class _HttpCall(Call):
    __slots__ = ("_loop", "_request", "dropped", "outcome", "reading")

    def __init__(self, loop: asyncio.AbstractEventLoop, request: web.BaseRequest) -> None:
        self._loop, self._request = loop, request
        self.started, self.deadline = perf_counter(), inf
        self.outcome: asyncio.Future[Any] = loop.create_future()
        self.reading: asyncio.Timeout

    def succeed(self, answer: Any) -> None:
        self.values = None
        if not self.outcome.done():  # Else the server has stopped waiting.
            self.outcome.set_result(answer)

    def fail(self, error: HedgerowError) -> None:
        self.succeed(error)

    def defer(self, start: Callable[[], None]) -> None:
        start()

    def wanted(self) -> bool:
        return self._request.transport is not None

    def hand_back(self, finish: Callable[[], None]) -> None:
        if not self._loop.is_closed():
            self._loop.call_soon_threadsafe(finish)

    def drop(self, error: HedgerowError) -> None:
        if not self.outcome.done():  # aiohttp discards the rest, so the caller can read why.
            self.dropped = error
            if not self.reading.expired():
                self.reading.reschedule(0)
        elif transport := self._request.transport:
            transport.abort()


class HttpServer:
    def __init__(
        self, service: Service, credentials: Credentials, gather: Callable[[], Snapshot]
    ) -> None:
        self._service, self._credentials, self._gather = service, credentials, gather
        self._loop, self._batch = asyncio.get_running_loop(), Batch(service)
        self.transfers = Transfers(service.budget, service.settings.max_request_bytes)
        self._server = web.Server(self._handle, access_log=None)
        self._open_calls = 0
        self._stopping = self._tending = False

    async def start(self, listener: socket) -> None:
        context = self._credentials.http_context()
        self._listening = await self._loop.create_server(
            self._server, sock=listener, ssl=context, backlog=1024
        )

    async def stop(self, grace: float) -> None:
        """Take no more calls, and finish those that were accepted. Probes are still answered."""
        self._stopping, deadline = True, perf_counter() + grace
        while self._open_calls and perf_counter() < deadline:
            await asyncio.sleep(TICK_SECONDS)

    async def close(self) -> None:
        self._listening.close()
        self._server.pre_shutdown()
        await self._server.shutdown(_LAST_WRITE_SECONDS)

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        route = _route(request.raw_path)
        if not route:
            response = _json({"error": "Not Found"}, 404)
        elif request.method not in (("POST",) if route.action == "infer" else ("GET", "HEAD")):
            response = _json({"error": "Method Not Allowed"}, 405)
        elif route.action in ("live", "server ready", "metrics"):
            response = await self._public(route.action)
        else:
            self._open_calls += 1
            try:
                response = await self._guarded(request, *route)
            finally:
                self._open_calls -= 1
        if self._service.draining:  # The caller's next connection can reach another server.
            response.force_close()
        return response

    async def _public(self, action: str) -> web.StreamResponse:
        if action == "live":
            return _json({"live": True})
        if action == "server ready":
            return _json({"ready": (ready := self._service.ready)}, 200 if ready else 503)
        text = await asyncio.to_thread(self._scrape)
        return web.Response(body=text, content_type="text/plain; version=0.0.4", charset="utf-8")

    @in_background()
    def _scrape(self) -> bytes:
        return exposition(self._gather())

    async def _guarded(
        self, request: web.BaseRequest, action: str, api: RestApi
    ) -> web.StreamResponse:
        call = _HttpCall(self._loop, request)
        try:
            self._admit(request)
            if action != "infer":
                return await self._query(call, action, api)
            content = request.content
            data = content.read_nowait() if content.is_eof() else b""
            if not content.at_eof():
                data = await self._read(call, request, data)
        except Exception as error:
            counted = oip_rest.API if action == "infer" else None
            return _failure(self._service.count_failure(_as_shown(error), counted))
        if (json_length := request.headers.get(JSON_LENGTH)) is not None:
            api = api._replace(json_length=json_length)
        if not self._batch.waiting:  # All who have come in this turn of the loop will share it.
            self._loop.call_soon(self._batch.answer)
        self._batch.add(api, call, data)
        del data
        if not isinstance(body := await call.outcome, Body):
            return _failure(body)
        headers = _JSON
        if body.json_length is not None:
            headers = {
                "Content-Type": "application/octet-stream",
                JSON_LENGTH: str(body.json_length),
            }
        if sum(map(len, body.pieces)) <= _WRITE_BYTES:
            return web.Response(body=b"".join(body.pieces), headers=headers)
        return await self._write(call, request, body.pieces, headers)

    def _admit(self, request: web.BaseRequest) -> None:
        settings, token = self._service.settings, self._credentials.token
        if settings.tls_client_ca and not request.get_extra_info("peercert"):
            raise AuthenticationError("a client certificate is required")
        if token:
            token.check(request.headers.get("Authorization", ""))
        if self._stopping:
            raise UnavailableError("the server is stopping")

    async def _query(self, call: _HttpCall, action: str, api: RestApi) -> web.StreamResponse:
        if action == "server metadata":
            return _json(oip.SERVER_METADATA)
        self._service.query(call, _QUERIES[action](self._service, api.model, api.version))
        if isinstance(found := await call.outcome, HedgerowError):
            return _failure(found)
        if action == "ready":
            return _json({"name": api.model, "ready": found}, 200 if found else 503)
        return _json(found)

    async def _read(self, call: _HttpCall, request: web.BaseRequest, first: bytes) -> bytes:
        require_request_bytes(request.content_length or 0, self._service.settings)
        chunks = [first]
        try:
            async with asyncio.timeout(None) as call.reading:
                await self._wait_for_turn(call)
                if request.headers.get("Expect", "").lower() == "100-continue":
                    await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
                    request.writer.output_size = 0
                size = len(first)
                async for chunk in request.content.iter_any():
                    require_request_bytes(size := size + len(chunk), self._service.settings)
                    chunks.append(chunk)
            return b"".join(chunks)
        except TimeoutError:
            raise call.dropped from None
        finally:
            chunks.clear()  # A traceback would keep them until the next collection.
            self.transfers.arriving.pop(call, None)
            self.transfers.line.advance()

    async def _wait_for_turn(self, call: _HttpCall) -> None:
        turn = asyncio.Event()

        def read() -> None:
            self.transfers.arriving[call] = perf_counter()
            turn.set()

        self._keep_tending()
        self.transfers.line.join(call, None, read)  # Small requests have come with their headers.
        await turn.wait()

    async def _write(
        self,
        call: _HttpCall,
        request: web.BaseRequest,
        pieces: list[bytes],
        headers: dict[str, str],
    ) -> web.StreamResponse:
        response = web.StreamResponse(headers=headers)
        response.content_length = sum(map(len, pieces))
        pieces.reverse()
        self.transfers.leaving[call] = perf_counter()
        self._keep_tending()
        try:
            with suppress(OSError):  # Its reader left.
                await response.prepare(request)
                while pieces:
                    await response.write(b"".join(reversed(pieces[-_PIECES_A_WRITE:])))
                    del pieces[-_PIECES_A_WRITE:]
                await response.write_eof()
        finally:
            pieces.clear()  # A traceback would keep them until the next collection.
            del self.transfers.leaving[call]
        return response

    def _keep_tending(self) -> None:
        if not self._tending:
            self._tending = True
            self._loop.call_later(TICK_SECONDS, self._tend)

    def _tend(self) -> None:
        self._tending = False
        self.transfers.tend()
        if self.transfers:
            self._keep_tending()


@lru_cache(1024)
def _route(target: str) -> _Route | None:
    path = target.partition("?")[0]
    if path in _PATHS:
        return _Route(_PATHS[path], RestApi("", ""))
    if not (found := _MODEL_PATH.fullmatch(path)):
        return None
    model, version, action = found.groups("")
    return _Route(action or "metadata", RestApi(unquote(model), unquote(version)))


def _as_shown(error: Exception) -> Exception:
    if isinstance(error, web.RequestPayloadError | HttpProcessingError):
        return InputError("the request's body does not fit its encoding")
    if isinstance(error, OSError) and not isinstance(error, HedgerowError):
        return DeadlineError("the request did not arrive whole and in time")
    return error


def _json(document: Any, status: int = 200) -> web.StreamResponse:
    return web.Response(body=orjson.dumps(document), status=status, headers=_JSON)


def _failure(error: HedgerowError) -> web.StreamResponse:
    response = _json({"error": str(error).encode(errors="replace").decode()}, status_of(error).http)
    if isinstance(error, AuthenticationError):
        response.headers["WWW-Authenticate"] = "Bearer"
    return response
