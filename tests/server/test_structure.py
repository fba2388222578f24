"""Surveying a request's bytes, and parsing JSON in pieces, against the parsers themselves."""

import json
from random import Random

import msgpack
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hedgerow.errors import InputError
from hedgerow_server.apis import json_pieces, structure
from tests.server.test_fuzzing import damaged_bytes
from tests.server.wire import v1

TEXT = st.text('ab,[]{}":\\ é', max_size=40)
SCALARS = (
    st.none() | st.booleans() | st.integers(-(2**63), 2**63 - 1) | st.floats(allow_nan=False) | TEXT
)
TREES = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=20) | st.dictionaries(TEXT, inner),
    max_leaves=60,
)
seeded = settings(derandomize=True, deadline=None, max_examples=150)


def containers(tree):
    if isinstance(tree, list | dict):
        return 1 + sum(map(containers, tree.values() if isinstance(tree, dict) else tree))
    return 0


@seeded
@given(TREES)
def test_every_container_is_counted(tree):
    assert structure.of_json(json.dumps(tree).encode()).containers >= containers(tree)
    many = json.dumps([tree, "[" * 300_000]).encode()
    assert structure.of_json(many).containers == containers(tree) + 1
    odd = [tree, b"\x90" * 300, "[" * 70_000, msgpack.ExtType(1, b"\x90" * 4), [[]] * 20]
    data = v1.PredictRequest(packed_rows=msgpack.packb(odd)).SerializeToString()
    assert structure.of_protobuf(data, "hedgerow", "PredictRequest").containers == containers(odd)


def test_nested_messages_are_counted():
    request = v1.PredictRequest(table={"columns": [{"texts": ["\n\0"]}] * 5})
    request.rows.add().update({"a": [[], 1]})
    found = structure.of_protobuf(request.SerializeToString(), "hedgerow", "PredictRequest")
    assert (found.containers, found.regular) == (6 + 7, True)


def outcome(loads, text):
    try:
        return repr(loads(text))
    except ValueError:
        return InputError


@seeded
@given(TREES, st.sampled_from([None, 1]), st.integers(4, 60), st.integers())
def test_json_in_pieces_is_json(tree, indent, longest, seed):
    text = json.dumps(tree, indent=indent).encode()
    spoilt = (
        text.replace(b",", b",,", 1),
        text[:-1] + b",]",
        damaged_bytes(text + b"   ", Random(seed)),
    )
    whole = [outcome(json_pieces.loads, each) for each in (text, *spoilt)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_pieces, "_PIECE_BYTES", longest)
        patch.setattr(json_pieces, "_WHOLE_BYTES", 0)
        assert [outcome(json_pieces.loads, each) for each in (text, *spoilt)] == whole
    assert whole[0] == repr(tree)
