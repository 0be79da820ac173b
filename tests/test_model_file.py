import contextlib
import json
import random
import struct
import tracemalloc
import zipfile

import numpy as np
import pytest
from forgeries import changed, changes, pack, unpacked
from hypothesis import given
from hypothesis import strategies as st
from saved_models import KINDS, SEWERS, chances, load, model_of
from towns import trained

from pipe_outlook.modelling import model_file
from pipe_outlook.modelling.errors import InputError
from pipe_outlook.modelling.sewer import ConditionModel

BOOSTED = SEWERS[0]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    for kind in KINDS:
        model_of(kind).save(folder / kind)
    return folder


def repacked(path, method=zipfile.ZIP_DEFLATED, **other):
    with zipfile.ZipFile(path) as archive, zipfile.ZipFile(path.with_name("changed"), "w", method) as copy:
        for name, data in ({name: archive.read(name) for name in archive.namelist()} | other).items():
            copy.writestr(name, data)
    return path.with_name("changed")


def refused_in_little_memory(path, message):
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=message):
            ConditionModel.load(path)
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("kind", SEWERS)
def test_a_model_holds_its_description_and_no_rows(saved, kind):
    with zipfile.ZipFile(saved / kind) as archive:
        text = archive.read("model.json").decode()
    header = json.loads(text)
    assert (header["format_version"], header["model"]["classes"]["names"]) == (1, ["good", "medium", "poor"])
    assert header["model"]["figures"]["auc_poor"] > 0.7
    assert "S000" not in text
    assert f" {len(trained(kind.split()[1]).dataset.sample)},\n" not in text


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        (["kind"], "meter profiles", "'meter profiles' model"),
        (["format_version"], 99, "newer"),
        (["model"], 1, "damaged"),
        (["model", "classes", "text"], "1|2", "damaged.*CLASSES"),
        (["model", "classes", "names", 0], "$\\x$", "damaged"),
        (["model", "cautions"], ["\ud800"], "damaged"),
        (["model", "oldest_age"], 10**400, "too large"),
        (["model", "usual_year"], "1990", "expected float"),
        (["model", "thresholds"], np.array([0, 1]), "wrong type"),
        (["model", "method", "trees", "value"], np.zeros((0, 10**9), "<f4"), "impossible shape"),
        (["model", "method", "correction", "edges"], [np.zeros(1)] * 5000, "too long"),
    ],
    ids=lambda value: value if isinstance(value, str) and value.isascii() else "",
)
def test_a_wrong_model_is_refused(saved, place, value, message):
    with pytest.raises(InputError, match=message):
        ConditionModel.load(pack(changed(unpacked(saved / BOOSTED), place, value), saved / "forged"))


@given(st.sampled_from(KINDS), st.floats(0, 1, exclude_max=True), st.integers(0, 255), st.integers(0, 2))
def test_a_cut_or_flipped_file_is_refused_or_whole(saved, kind, where, bits, part):
    data = bytearray((saved / kind).read_bytes())
    # The zip's own structure is in its first and last bytes.
    position = [int(where * len(data)), int(where * 40), -1 - int(where * 200)][part]
    data[position] ^= bits
    (saved / "broken").write_bytes(data if bits else data[:position])
    with contextlib.suppress(InputError):
        load(kind, saved / "broken").save(saved / "again")
        assert (saved / "again").read_bytes() == (saved / kind).read_bytes()


def test_a_model_may_be_packed_again_but_not_edited(saved):
    assert (chances(ConditionModel.load(repacked(saved / BOOSTED))) == chances(trained().model)).all()
    with zipfile.ZipFile(saved / BOOSTED) as archive:
        header, arrays = archive.read("model.json"), archive.read("arrays")
    for edit in ({"model.json": header.replace(b'"usual": ', b'"usual":  ')}, {"arrays": arrays[8:] + arrays[:8]}):
        with pytest.raises(InputError, match="changed after it was saved"):
            ConditionModel.load(repacked(saved / BOOSTED, **edit))


@pytest.mark.parametrize("kind", KINDS)
def test_a_forged_model_is_refused_or_predicts(saved, kind):
    header, refused = unpacked(saved / kind), 0
    # Other numbers in the right shapes are the forger's own model.
    forgeries = [
        found for found in changes(header) if not (isinstance(found[2], str | int | float) or "all" in found[1])
    ]
    random.Random(kind).shuffle(forgeries)
    for place, name, value in forgeries[:30]:
        try:
            found = np.asarray(chances(load(kind, pack(changed(header, place, value), saved / "forged"))), float)
        except InputError:
            refused += 1
        else:
            assert ((found >= 0) & (found <= 1)).all(), (place, name)
    assert refused > 10


def test_a_bomb_is_refused_before_it_is_unpacked(saved):
    bomb = repacked(saved / BOOSTED, arrays=bytes(50_000_000))
    refused_in_little_memory(bomb, "unpacks too far")
    bomb.write_bytes(bomb.read_bytes().replace(struct.pack("<I", 50_000_000), struct.pack("<I", 5000)))
    refused_in_little_memory(bomb, "CRC")
    refused_in_little_memory(repacked(saved / BOOSTED, zipfile.ZIP_BZIP2), "unknown method")
    many = {f"{index:0200}": "" for index in range(5000)}
    refused_in_little_memory(repacked(saved / BOOSTED, zipfile.ZIP_STORED, **many), "too many parts")


def test_deep_or_huge_json_is_refused(saved):
    refused_in_little_memory(repacked(saved / BOOSTED, **{"model.json": "[" * 100_000}), "damaged")
    refused_in_little_memory(repacked(saved / BOOSTED, **{"model.json": "[" + "{}," * 2_000_000}), "too large")


@pytest.mark.parametrize("limit", ["MAX_MODEL_BYTES", "MAX_MODEL_HEADER_BYTES", "MAX_MODEL_VALUES"])
def test_what_could_not_be_opened_is_not_saved(saved, monkeypatch, limit):
    monkeypatch.setattr(model_file, limit, 100)
    with pytest.raises(InputError, match=r"unpacks to more|too large"):
        ConditionModel.load(saved / BOOSTED)
    with pytest.raises(InputError, match=r"larger than|too many"):
        trained().model.save(saved / "large")


def test_a_missing_file_and_a_blocked_path_get_clear_errors(saved):
    with pytest.raises(InputError, match="could not be read"):
        ConditionModel.load(saved / "nothing")
    with pytest.raises(InputError, match="could not be written"):
        trained().model.save(saved / BOOSTED / "model")


def test_parts_that_would_mislead_a_kernel_are_refused(saved):
    header = unpacked(saved / BOOSTED)
    method, heard = header["model"]["method"], header["model"]["method"]["correction"]
    narrow = heard | {
        "weights": heard["weights"][:, :1],
        "trees": heard["trees"] | {"value": heard["trees"]["value"][:, :1]},
    }
    again = method["trees"] | {"roots": np.zeros(100_000, "<i4")}
    nodes = np.arange(4001, dtype="<i4")
    inner = (nodes % 2 == 0) & (nodes < 4000)
    chain = {"roots": nodes[:1], "feature": 0 * nodes, "cut": 0 * nodes, "value": np.zeros((4001, 2), "<f4")}
    chain["children"] = np.c_[nodes + inner, nodes + 2 * inner].astype("<i4")
    for name, part in (("correction", narrow), ("trees", again), ("trees", method["trees"] | chain)):
        with pytest.raises(InputError, match="the trees"):
            ConditionModel.load(pack(changed(header, ["model", "method", name], part), saved / "forged"))
