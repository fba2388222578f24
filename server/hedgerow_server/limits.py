"""Bounds on what is in flight, and the words in which every limit refuses."""

from hedgerow_proto.errors import OverloadedError, TooLargeError

# A call with an answer of more bytes keeps its slot until they are sent, so that slow readers
# cannot fill memory. Any other gives it up first, so that its caller never finds it still taken.
LARGE_ANSWER = 2**20


class Gate:
    """Admits up to `size` at once, and refuses the rest without waiting."""

    def __init__(self, limit: str, size: int, what: str) -> None:
        self._limit, self._size = limit, size
        self._refusal = f"the server has its limit of {size:,} {what} (--{limit}); try again later"
        self._inside: list[None] = []  # Appending and popping are atomic, so no lock is needed.

    def __len__(self) -> int:
        return min(len(self._inside), self._size)

    def enter(self) -> None:
        self._inside.append(None)
        if len(self._inside) > self._size:
            self._inside.pop()
            raise OverloadedError(self._refusal, self._limit)

    def reenter(self) -> None:
        """Take a slot again after `leave`. Work that is already done is never refused."""
        self._inside.append(None)

    def leave(self) -> None:
        self._inside.pop()


def too_large(found: str, limit: str, size: int, max_rows: int | None = None) -> TooLargeError:
    return TooLargeError(f"{found}, and the limit is {size:,} (--{limit})", limit, max_rows)
