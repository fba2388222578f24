"""What callers and disturbances share: the server, its model's folder, and what is under way."""

from contextlib import contextmanager
from functools import lru_cache

import hedgerow
from hedgerow import storage
from tests import generate
from tests.serving import serving

MODEL = "soak"
WORKERS, MAX_CALLS, MAX_ROWS = 2, 24, 2000
TABLE_ROWS = 3 * MAX_ROWS


class Spell:
    """A disturbance during which some failures are in order. It is odd-numbered while it lasts."""

    def __init__(self):
        self._changes = 0

    def __enter__(self):
        self._changes += 1

    def __exit__(self, *_):
        self._changes += 1

    def watch(self):
        """A function that tells whether the spell has held at any time since now."""
        start = self._changes
        return lambda: start % 2 == 1 or self._changes != start


class Site:
    def __init__(self, folder):
        self.folder, self.server, self.client = folder, None, None
        self.flood, self.kill = Spell(), Spell()
        self.models = [generate.model("forest", 3, seed, members=60, depth=8) for seed in range(5)]
        self.latest = 0
        self.local = lru_cache(32)(lambda version: hedgerow.load(folder, version))
        features = self.models[0].schema.features
        self._table = generate.columns(features, generate.matrix(features, 2 * TABLE_ROWS))

    def next_model(self):
        """Neighbouring versions differ, so an answer that names the wrong one is a wrong answer."""
        return self.models[self.latest % len(self.models)]

    def publish(self):
        self.latest = int(storage.save(self.next_model(), self.folder).stem)

    def rows(self, rng, count):
        start = rng.randrange(TABLE_ROWS)
        return {name: cells[start : start + count] for name, cells in self._table.items()}


@contextmanager
def open_site(root):
    site = Site(root / MODEL)
    site.publish()
    limits = {"max_calls": MAX_CALLS, "max_rows": MAX_ROWS}
    with (
        serving(
            root, host="127.0.0.1", workers=WORKERS, poll_seconds=0.05, **limits
        ) as site.server,
        site.server.client(channels=8) as site.client,
    ):
        yield site
