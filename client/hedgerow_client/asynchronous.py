"""The client for asyncio."""

import asyncio
from collections.abc import AsyncIterable, AsyncIterator, Iterable
from functools import cached_property
from typing import Self, cast

import grpc

from hedgerow.prediction import Prediction
from hedgerow.rows import Rows
from hedgerow_client.base import BaseClient, finite
from hedgerow_client.merging import Merger
from hedgerow_client.plans import (
    Plan,
    Result,
    Send,
    call_head,
    require_batches,
    stream_answer,
    stream_request,
    typed,
)
from hedgerow_proto.descriptions import Description, ServedModel
from hedgerow_proto.requests import Extras


class AsyncClient(BaseClient):
    """It has the methods of `Client`, and merges small concurrent predictions into one call."""

    _library = grpc.aio

    async def predict(
        self,
        model: str,
        rows: Rows,
        breakdown: bool = False,
        top: int | None = None,
        version: int | None = None,
        *,
        rules: bool = False,
        attributions: bool = False,
        timeout: float | None = None,
    ) -> Prediction:
        head = call_head(model, version, Extras(breakdown, top, rules, attributions))
        return await self._merger.predict(head, rows, self._seconds(timeout))

    async def stream(
        self,
        model: str,
        batches: Iterable[Rows] | AsyncIterable[Rows],
        breakdown: bool = False,
        top: int | None = None,
        version: int | None = None,
        *,
        rules: bool = False,
        attributions: bool = False,
        timeout: float | None = None,
    ) -> AsyncIterator[Prediction]:
        head = call_head(model, version, Extras(breakdown, top, rules, attributions))
        require_batches(batches)
        unsent: list[Exception] = []

        async def requests() -> AsyncIterator[bytes]:
            try:
                async for rows in batches if isinstance(batches, AsyncIterable) else _each(batches):
                    yield stream_request(head, rows)
            except Exception as error:
                unsent.append(error)

        channel = await self._run(self._plans.reach(head, self._timeout))
        call = channel.methods["PredictStream"](
            requests(), timeout=finite(timeout), metadata=self._metadata
        )
        try:
            async for answer in call:
                yield stream_answer(answer)
        except grpc.RpcError as failed:
            raise typed(failed, channel) from None
        finally:
            call.cancel()
        if unsent:
            raise unsent[0]

    async def describe(
        self, model: str, version: int | None = None, *, timeout: float | None = None
    ) -> Description:
        head = call_head(model, version)
        return await self._run(self._plans.describe(head, self._seconds(timeout)))

    async def list_models(self, *, timeout: float | None = None) -> list[ServedModel]:
        return await self._run(self._plans.list_models(self._seconds(timeout)))

    async def close(self) -> None:
        for channel in self._pool.close():
            await channel.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    @cached_property
    def _merger(self) -> Merger:
        return Merger(
            lambda head, rows, timeout: self._run(self._plans.predict(head, rows, timeout))
        )

    async def _run(self, plan: Plan[Result]) -> Result:
        try:
            step = next(plan)
            while True:
                if not isinstance(step, Send):
                    await asyncio.sleep(step)
                    step = next(plan)
                    continue
                try:
                    answer = await step.method(
                        step.data, timeout=step.timeout, metadata=self._metadata
                    )
                except grpc.RpcError as failed:
                    step = plan.throw(failed)
                else:
                    step = plan.send(answer)
        except StopIteration as done:
            return cast(Result, done.value)


async def _each(batches: Iterable[Rows]) -> AsyncIterator[Rows]:
    for rows in batches:
        yield rows
