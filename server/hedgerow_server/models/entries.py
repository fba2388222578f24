"""What is known of each name in the root."""

from dataclasses import dataclass, field
from typing import NamedTuple

from hedgerow_server.models.listing import File, Listing, Source
from hedgerow_server.models.served import Served


class Problem(NamedTuple):
    """Why something cannot be read or loaded. Version 0 is the folder itself."""

    model: str
    version: int
    reason: str


class Failure(NamedTuple):
    file: File
    reason: str
    retry_at: float


@dataclass(eq=False)
class Entry:
    """A name in the root. It may turn out to be no model."""

    name: str
    sources: list[Source] = field(default_factory=list)
    listing: Listing | None = None
    listed_at: float = 0  # when the last look that has ended began
    looked_at: float = 0  # when the last look began
    misses: int = 0  # looks in a row that found no version
    in_root: bool = True
    current: Served | None = None
    others: dict[int, Served] = field(default_factory=dict)
    loaded: Served | None = None  # It waits for the next look to make it current.
    failures: dict[int, Failure] = field(default_factory=dict)
    refused: dict[int, float] = field(default_factory=dict)  # when a named version last failed
    problems: list[Problem] = field(default_factory=list)

    def failure(self, file: File) -> Failure | None:
        """How this file failed, if it has not changed since."""
        found = self.failures.get(file.version)
        return found if found and found.file == file else None
