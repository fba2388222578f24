"""The client for threads."""

from collections.abc import Iterable, Iterator
from time import sleep
from typing import Self, cast

import grpc

from hedgerow.prediction import Prediction
from hedgerow.rows import Rows
from hedgerow_client.base import BaseClient, finite
from hedgerow_client.forks import NO_FORK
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


class Client(BaseClient):
    """Any number of threads may share one."""

    _library = grpc

    def predict(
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
        """What the model's own `predict` would give. One version answers a table of any size."""
        head = call_head(model, version, Extras(breakdown, top, rules, attributions))
        return self._run(self._plans.predict(head, rows, self._seconds(timeout)))

    def stream(
        self,
        model: str,
        batches: Iterable[Rows],
        breakdown: bool = False,
        top: int | None = None,
        version: int | None = None,
        *,
        rules: bool = False,
        attributions: bool = False,
        timeout: float | None = None,
    ) -> Iterator[Prediction]:
        """A prediction for each batch, in order. `timeout` is for the whole stream."""
        head = call_head(model, version, Extras(breakdown, top, rules, attributions))
        require_batches(batches)
        unsent: list[Exception] = []

        def requests() -> Iterator[bytes]:
            try:
                yield from (stream_request(head, rows) for rows in batches)
            except Exception as error:  # It is raised in its turn, after the answers before it.
                unsent.append(error)

        channel = self._run(self._plans.reach(head, self._timeout))
        call = channel.methods["PredictStream"](requests(), finite(timeout), self._metadata)
        try:
            yield from map(stream_answer, call)
        except grpc.RpcError as failed:
            raise typed(failed, channel) from None
        finally:
            call.cancel()
        if unsent:
            raise unsent[0]

    def describe(
        self, model: str, version: int | None = None, *, timeout: float | None = None
    ) -> Description:
        """A model's schema, decision rule and versions."""
        return self._run(self._plans.describe(call_head(model, version), self._seconds(timeout)))

    def list_models(self, *, timeout: float | None = None) -> list[ServedModel]:
        return self._run(self._plans.list_models(self._seconds(timeout)))

    def close(self) -> None:
        for channel in self._pool.close():
            channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(self, plan: Plan[Result]) -> Result:
        try:
            step = next(plan)
            while True:
                if not isinstance(step, Send):
                    sleep(step)
                    step = next(plan)
                    continue
                try:
                    with NO_FORK:
                        answer = step.method(step.data, step.timeout, self._metadata)
                except grpc.RpcError as failed:
                    step = plan.throw(failed.with_traceback(None))
                else:
                    step = plan.send(answer)
        except StopIteration as done:
            return cast(Result, done.value)
