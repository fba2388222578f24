"""The HTTP port: the Open Inference Protocol's REST API, probes and metrics.

The event loop moves bytes and answers small, plain calls, which cost less than a thread would.
Whatever may take time runs on a thread, so that probes never wait.
"""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from socket import socket
from time import perf_counter
from typing import Any, TypeVar

import orjson
from aiohttp import web
from aiohttp.http import HttpProcessingError

from hedgerow.errors import HedgerowError, InputError
from hedgerow_proto.errors import AuthenticationError, DeadlineError, status_of
from hedgerow_server import security
from hedgerow_server.limits import LARGE_ANSWER
from hedgerow_server.metrics.families import Snapshot, exposition
from hedgerow_server.service import Call, MustWait, Service
from hedgerow_server.transports import oip, oip_rest

_Result = TypeVar("_Result")
_Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]

_API = "oip_rest"
_SMALL_BYTES = 2**14
_LAST_WRITE_SECONDS = 1
_TRANSFER_SECONDS = 60  # A stalled sender or reader holds its slot no longer than this.


class HttpServer:
    def __init__(
        self, service: Service, token: security.Token | None, gather: Callable[[], Snapshot]
    ) -> None:
        self._service, self._gather, self._token = service, gather, token
        # Many threads, all reading JSON, would keep the GIL from the event loop and its probes.
        threads = service.threads + 1 + service.settings.max_attribution_calls
        self._threads = ThreadPoolExecutor(threads, "rest")
        app = web.Application(middlewares=[self._finish])
        app.add_routes(self._routes())
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=_LAST_WRITE_SECONDS)

    async def start(self, listener: socket) -> None:
        await self._runner.setup()
        context = security.http_context(self._service.settings)
        await web.SockSite(self._runner, listener, ssl_context=context, backlog=1024).start()

    async def stop(self, grace: float) -> None:
        """Take no more connections, and finish the calls that were accepted."""
        for site in self._runner.sites:
            await site.stop()
        await asyncio.to_thread(self._service.wait_until_idle, grace)
        await self._runner.cleanup()  # From here on aiohttp reads no more of any request.

    def _routes(self) -> list[web.RouteDef]:
        routes = [
            *(web.get(path, self._live) for path in ("/healthz", "/v2/health/live")),
            *(web.get(path, self._ready) for path in ("/readyz", "/v2/health/ready")),
            *(web.get(path, self._guarded(self._server_metadata)) for path in ("/v2", "/v2/")),
            web.get("/metrics", self._metrics),
        ]
        for model in "/v2/models/{model}", "/v2/models/{model}/versions/{version}":
            routes += [
                web.post(f"{model}/infer", self._guarded(self._infer, _API)),
                web.get(f"{model}/ready", self._guarded(self._model_ready)),
                web.get(model, self._guarded(self._model_metadata)),
            ]
        return routes

    @web.middleware
    async def _finish(self, request: web.Request, handler: _Handler) -> web.StreamResponse:
        try:
            response = await handler(request)
        except web.HTTPClientError as error:  # No such path or method.
            response = _json({"error": error.reason}, error.status)
        if self._service.draining:  # The caller's next connection can reach another server.
            response.force_close()
        return response

    def _guarded(self, handler: _Handler, api: str | None = None) -> _Handler:
        service = self._service

        async def handle(request: web.Request) -> web.StreamResponse:
            try:
                self._authenticate(request)
                service.require_size(request.content_length or 0)
                service.calls.enter()
            except HedgerowError as error:
                return _failure(service.turn_away(error, api))
            try:
                return await handler(request)
            except Exception as error:
                return _failure(service.fail(error))
            finally:
                service.calls.leave()

        return handle

    def _authenticate(self, request: web.Request) -> None:
        if self._service.settings.tls_client_ca and not request.get_extra_info("peercert"):
            raise AuthenticationError("a client certificate is required")
        if self._token:
            self._token.check(request.headers.get("Authorization", ""))

    async def _live(self, _: web.Request) -> web.Response:
        return _json({"live": True})

    async def _ready(self, _: web.Request) -> web.Response:
        ready = self._service.ready
        return _json({"ready": ready}, 200 if ready else 503)

    async def _metrics(self, _: web.Request) -> web.Response:
        text = await asyncio.to_thread(lambda: exposition(self._gather()))
        return web.Response(body=text, content_type="text/plain; version=0.0.4", charset="utf-8")

    async def _server_metadata(self, _: web.Request) -> web.Response:
        return _json(oip.SERVER_METADATA)

    async def _model_ready(self, request: web.Request) -> web.Response:
        name, version = _model(request)
        ready = await self._run(oip.model_ready, self._service, name, version)
        return _json({"name": name, "ready": ready}, 200 if ready else 503)

    async def _model_metadata(self, request: web.Request) -> web.Response:
        return _json(await self._run(oip.model_metadata, self._service, *_model(request)))

    async def _infer(self, request: web.Request) -> web.Response:
        service = self._service
        call = Call(_API, lambda: request.transport is not None, perf_counter())
        try:
            data = await self._read(request)
        except HedgerowError as error:
            return _failure(service.fail(error, call))
        json_length = request.headers.get(oip_rest.JSON_LENGTH)
        respond = partial(oip_rest.infer, service, *_model(request), json_length)
        try:
            body = await self._answer(call, respond, data)
        except HedgerowError as error:
            return _failure(error)
        response = web.Response(body=body.data, content_type="application/json")
        if body.json_length is not None:
            response.content_type = "application/octet-stream"
            response.headers[oip_rest.JSON_LENGTH] = str(body.json_length)
        if len(body.data) > LARGE_ANSWER:
            await _send(request, response)
        return response

    async def _answer(
        self, call: Call, respond: Callable[[Call, bytes], _Result], data: bytes
    ) -> _Result:
        if len(data) <= _SMALL_BYTES:
            await asyncio.sleep(0)  # All who are waiting take their slots, or are refused, first.
            call.on_event_loop = True
            with suppress(MustWait):
                return self._service.answer(call, respond, data)
            call.on_event_loop = False
        return await self._run(self._service.answer, call, respond, data)

    async def _read(self, request: web.Request) -> bytes:
        chunks, size = [], 0
        try:
            async with asyncio.timeout(_TRANSFER_SECONDS):
                async for chunk in request.content.iter_any():
                    self._service.require_size(size := size + len(chunk))
                    chunks.append(chunk)
        except OSError:
            raise DeadlineError("the request did not arrive whole and in time") from None
        except (web.RequestPayloadError, HttpProcessingError):
            raise InputError("the request's body does not fit its encoding") from None
        return b"".join(chunks)

    def _run(self, function: Callable[..., _Result], *arguments: Any) -> Awaitable[_Result]:
        return asyncio.get_running_loop().run_in_executor(self._threads, function, *arguments)


async def _send(request: web.Request, response: web.Response) -> None:
    try:
        async with asyncio.timeout(_TRANSFER_SECONDS):
            await response.prepare(request)
            await response.write_eof()
    except OSError:
        if request.transport:
            request.transport.abort()


def _model(request: web.Request) -> tuple[str, str]:
    return request.match_info["model"], request.match_info.get("version", "")


def _json(document: Any, status: int = 200) -> web.Response:
    return web.Response(body=orjson.dumps(document), status=status, content_type="application/json")


def _failure(error: HedgerowError) -> web.Response:
    response = _json({"error": str(error).encode(errors="replace").decode()}, status_of(error).http)
    if isinstance(error, AuthenticationError):
        response.headers["WWW-Authenticate"] = "Bearer"
    return response
