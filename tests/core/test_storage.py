"""A model file is data, and saving it is atomic."""

import json
import resource
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import fields, replace
from hashlib import sha256
from pathlib import Path

import msgpack
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import hedgerow
from hedgerow import InputError, ModelFileError, ModelNotFoundError, storage
from hedgerow.engine.predictor import Predictor
from hedgerow.model import IDENTITY, Format, Member, Target, Vote
from hedgerow.rows.encoder import Encoded
from hedgerow.storage import codec
from hedgerow.storage.files import pack, unpack
from tests import generate

FORMATS = Path(__file__).with_name("formats")

EVERY = [(kind, classes) for classes in (0, 2, 4) for kind in generate.kinds_for(classes)]


def sealed(body, version=2):
    return msgpack.packb({"hedgerow": version, "checksum": sha256(body).hexdigest(), "model": body})


@pytest.mark.parametrize(("kind", "classes"), EVERY)
def test_a_model_comes_back_whole(tmp_path, kind, classes):
    model = replace(generate.model(kind, classes, exotic=True), record={"rounds": [{"e": 0.3}]})
    file = storage.save(model, tmp_path / "m.msgpack")
    loaded, rows = hedgerow.load(file), generate.records(model.schema.features, 50)
    assert pack(loaded.model) == file.read_bytes()
    assert loaded.fingerprint == msgpack.unpackb(file.read_bytes())["checksum"]
    assert_array_equal(loaded.predict(rows).scores, Predictor(model).predict(rows).scores)


def test_every_truncation_and_every_changed_byte_is_refused():
    data = pack(generate.model("tree", depth=2))
    for at in range(len(data)):
        for damaged in data[:at], data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :]:
            with pytest.raises(ModelFileError):
                unpack(damaged)


@pytest.mark.parametrize("file", sorted(FORMATS.glob("*.msgpack")), ids=lambda file: file.stem)
def test_a_file_of_each_released_format_still_gives_its_answers(file):
    """These files are never rewritten. A new format adds its own beside them."""
    kept = json.loads(file.with_suffix(".json").read_text())
    prediction = hedgerow.load(file).predict(kept["rows"])
    assert prediction.labels.tolist() == pytest.approx(kept["labels"])
    assert prediction.scores == pytest.approx(np.array(kept["scores"]))


def test_a_newer_format_asks_for_an_upgrade():
    with pytest.raises(ModelFileError, match=r"format 3, .* upgrade Hedgerow"):
        unpack(sealed(b"anything", version=3))


def places(value):
    """Each (container, key) in a tree of msgpack values."""
    keys = range(len(value)) if isinstance(value, list) else value
    for key in keys if isinstance(value, list | dict) else ():
        yield value, key
        yield from places(value[key])


def mutated(body, rng):
    if rng.random() < 0.3:
        changed = bytearray(body)
        changed[rng.integers(len(body))] = rng.integers(256)
        return bytes(changed)
    document = msgpack.unpackb(body)
    every = list(places(document))
    if rng.random() < 0.6:
        every = [(owner, key) for owner, key in every if key == "data" and owner[key]]
    owner, key = every[rng.integers(len(every))]
    if key == "data" and owner[key]:
        owner[key] = bytearray(owner[key])
        owner[key][rng.integers(len(owner[key]))] = rng.choice([0, 1, 2, 3, 5, 127, 128, 255])
    else:
        oddities = [None, -1, 0, 2**40, 1e308, np.nan, "", "softmax", b"", [], [0], {}, True]
        owner[key] = oddities[rng.integers(len(oddities))]
    return msgpack.packb(document)


@pytest.mark.parametrize(("kind", "classes"), [("forest", 4), ("stack", 2), ("gated", 0)])
def test_a_mutation_with_a_repaired_checksum_is_refused_or_is_a_sound_model(kind, classes):
    model = generate.model(kind, classes, members=2, depth=3, exotic=kind == "gated")
    body, rng = msgpack.unpackb(pack(model))["model"], np.random.default_rng(0)
    refused, x = 0, generate.matrix(model.schema.features, 20)
    for _ in range(400):
        try:
            predictor = Predictor(unpack(sealed(mutated(body, rng))).model)
        except ModelFileError:
            refused += 1
            continue
        with suppress(InputError):  # A coefficient may now be so large that scores overflow.
            assert np.isfinite(predictor.predict(Encoded(x), top=2, rules=True).scores).all()
    assert 100 < refused < 400


def test_nesting_is_bounded():
    model = generate.model("tree", 0, depth=1)
    for _ in range(40):
        members = (Member("inner", model.root, "scores"),)
        model = replace(model, root=Vote(members, np.ones(1), np.zeros(1), IDENTITY))
    with pytest.raises(ModelFileError, match="nested too deeply"):
        pack(model)


def test_a_folder_gains_versions_and_loads_the_promoted_or_highest(tmp_path):
    folder = tmp_path / "churn"
    files = [storage.save(generate.model(seed=seed), folder) for seed in range(3)]
    assert [file.name for file in files] == ["1.msgpack", "2.msgpack", "3.msgpack"]
    assert (hedgerow.load(folder).name, hedgerow.load(folder).version) == ("churn", 3)
    storage.promote(folder, 2)
    storage.save(generate.model(), folder)
    assert (hedgerow.load(folder).version, hedgerow.load(folder, 1).version) == (2, 1)
    with pytest.raises(ModelNotFoundError, match="no version 9"):
        storage.promote(folder, 9)
    with pytest.raises(ModelNotFoundError, match="no version '1'"):
        hedgerow.load(folder, "1")
    storage.promote(folder, None)
    assert hedgerow.load(folder).version == 4


def test_a_number_is_never_used_twice(tmp_path):
    for _ in range(2):
        last = storage.save(generate.model(), tmp_path)
    last.unlink()
    assert storage.save(generate.model(), tmp_path).name == "3.msgpack"
    (tmp_path / "promoted").write_text("7")
    assert storage.save(generate.model(), tmp_path).name == "8.msgpack"


def test_a_file_system_with_no_hard_links_gives_each_trainer_a_version(tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError("Operation not permitted")

    monkeypatch.setattr(type(tmp_path), "hardlink_to", refuse)
    (tmp_path / ".3.msgpack.claim").touch()  # A trainer died here.
    models = [generate.model(seed=seed) for seed in range(16)]
    with ThreadPoolExecutor(8) as pool:
        files = list(pool.map(lambda model: storage.save(model, tmp_path), models))
    assert [file.read_bytes() for file in files] == list(map(pack, models))
    assert not list(tmp_path.glob("*.tmp"))


def test_trainers_that_save_at_once_get_a_version_each(tmp_path):
    models = [generate.model(seed=seed) for seed in range(16)]
    with ThreadPoolExecutor(8) as pool:
        files = list(pool.map(lambda model: storage.save(model, tmp_path), models))
    assert [file.read_bytes() for file in files] == list(map(pack, models))
    assert sorted(tmp_path.iterdir()) == sorted([*files, tmp_path / ".highest"])


@pytest.mark.parametrize("name", ["folder", "file.msgpack"])
@pytest.mark.parametrize("on_full", [signal.SIG_IGN, signal.SIG_DFL], ids=["error", "crash"])
def test_a_write_that_fails_halfway_leaves_the_old_state(tmp_path, name, on_full):
    old = storage.save(generate.model(), tmp_path / name)
    before = old.read_bytes()
    program = f"""
import resource, signal
from hedgerow import storage
from tests import generate
resource.setrlimit({resource.RLIMIT_CORE}, (0, 0))
resource.setrlimit({resource.RLIMIT_FSIZE}, (500, 500))
signal.signal(signal.SIGXFSZ, signal.{on_full.name})
storage.save(generate.model(seed=1), {str(tmp_path / name)!r})
"""
    run = subprocess.run([sys.executable, "-Bc", program], capture_output=True)
    assert b"File too large" in run.stderr or run.returncode == -signal.SIGXFSZ
    assert list(old.parent.glob("*.msgpack")) == [old]
    assert old.read_bytes() == before


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"numbers": 4}, '"n3" is new'),
        ({"vocabularies": (3,)}, '"c1" is gone'),
        ({"classes": 3}, "the target was"),
    ],
)
def test_a_new_version_keeps_the_features_and_classes(tmp_path, change, message):
    storage.save(generate.model(), tmp_path)
    storage.save(generate.model(vocabularies=(5, 2)), tmp_path)
    with pytest.raises(InputError, match=f"{message}.*--new-schema"):
        storage.save(generate.model(**change), tmp_path)
    assert storage.save(generate.model(**change), tmp_path, new_schema=True).name == "3.msgpack"


@pytest.mark.parametrize("classes", [(False, True), (3, 7), (0.5, 2.0), ("01", "1")])
def test_labels_keep_their_type(tmp_path, classes):
    model = generate.model()
    model = replace(model, schema=replace(model.schema, target=Target("y", classes)))
    rows = generate.records(model.schema.features, 200)
    labels = hedgerow.load(storage.save(model, tmp_path)).predict(rows).labels.tolist()
    assert repr(sorted(set(labels))) == repr(list(classes))


def test_what_is_no_model_is_named(tmp_path):
    with pytest.raises(ModelNotFoundError, match="there is no model at"):
        hedgerow.load(tmp_path / "absent")
    with pytest.raises(ModelNotFoundError, match="holds no version"):
        hedgerow.load(tmp_path)
    (tmp_path / "table.csv").write_text("a,b\n1,2\n")
    with pytest.raises(ModelFileError, match=r"table\.csv: .*not a Hedgerow model"):
        hedgerow.load(tmp_path / "table.csv")


@pytest.mark.parametrize("version", [1, 2])
def test_the_rules_of_a_file_of_each_format_are_whole(version):
    schema = hedgerow.load(FORMATS / f"{version}-rules.msgpack").model.schema
    amount, day, _ = schema.features
    assert (amount.missing, amount.format) == (("-999",), Format("comma", thousands=True))
    assert (day.format, schema.layout) == (Format(dates="dmy", century=1950), (4, 3))


def test_a_field_from_a_later_release_asks_for_an_upgrade():
    document = msgpack.unpackb(msgpack.unpackb(pack(generate.model()))["model"])
    assert "missing" not in document["schema"]["features"][0]
    with pytest.raises(ModelFileError, match='new field "calibration"; upgrade Hedgerow'):
        unpack(sealed(msgpack.packb(document | {"calibration": 1})))


def test_the_codec_lists_every_field_of_the_model():
    for kind, listed in codec._FIELDS.items():
        assert listed.keys() == {field.name for field in fields(kind)}
