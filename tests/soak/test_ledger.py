"""The soak fails when it should."""

from contextlib import nullcontext

import numpy as np
import pytest

from hedgerow_client import OverloadedError, UnavailableError
from tests.soak.ledger import CutError, Ledger, require_same
from tests.soak.site import Spell


def fail(error):
    raise error("on purpose")


@pytest.fixture
def spells():
    return {"flood": Spell(), "kill": Spell()}


@pytest.fixture
def ledger(spells):
    made = Ledger(**spells)
    made.record("call", require_same, 1, 1)
    return made


@pytest.mark.parametrize(
    ("error", "spell", "outcome"),
    [
        (OverloadedError, "flood", "shed"),
        (OverloadedError, "kill", "failed"),
        (OverloadedError, None, "failed"),
        (CutError, "kill", "cut"),
        (CutError, "flood", "failed"),
        (UnavailableError, "kill", "failed"),
    ],
)
def test_a_disturbance_excuses_only_its_own_failure(ledger, spells, error, spell, outcome):
    with spells["flood"], spells["kill"]:
        pass  # One that has ended excuses nothing.
    with spells.get(spell, nullcontext()):
        ledger.record("call", fail, error)
    assert ledger.counts["call"] == {"right": 1, outcome: 1}
    assert bool(list(ledger.problems())) == (outcome == "failed")


def test_an_answer_that_is_one_bit_off_is_wrong(ledger, spells):
    with spells["flood"], spells["kill"]:
        ledger.record("call", require_same, np.ones(2), np.nextafter(np.ones(2), [1, 2]))
    assert ledger.counts["call"]["wrong"] == len(list(ledger.problems())) == 1


@pytest.mark.parametrize(
    ("memory", "flat"),
    [([200, 280, 300, 301, 340, 299, 302, 298, 300], True), (range(300, 345, 5), False)],
    ids=["warm-up and a spike", "leak"],
)
def test_memory_must_stay_flat(ledger, memory, flat):
    ledger.memory += memory
    assert (not list(ledger.problems())) == flat
