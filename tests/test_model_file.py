import contextlib
import json
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from towns import METHODS, town, trained

from pipe_outlook.modelling import model_file
from pipe_outlook.modelling.errors import InputError
from pipe_outlook.modelling.sewer import ConditionModel, predict


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    for method in METHODS:
        trained(method).model.save(folder / method)
    return folder


def rewritten(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    header = json.loads(members["model.json"])
    change(header)
    with zipfile.ZipFile(path.with_name("changed"), "w") as archive:
        for name, data in (members | {"model.json": json.dumps(header)}).items():
            archive.writestr(name, data)
    return path.with_name("changed")


@pytest.mark.parametrize("method", METHODS)
def test_a_model_holds_its_description_and_no_rows(saved, method):
    with zipfile.ZipFile(saved / method) as archive:
        text = archive.read("model.json").decode()
    header = json.loads(text)
    assert (header["format_version"], header["model"]["classes"]["names"]) == (1, ["good", "medium", "poor"])
    assert header["model"]["figures"]["auc_poor"] > 0.7
    assert "S000" not in text
    assert f" {len(trained(method).dataset.sample)},\n" not in text


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"kind": "meter profiles"}, "'meter profiles' model"),
        ({"format_version": 99}, "newer"),
        ({"model": 1}, "damaged"),
    ],
)
def test_a_wrong_model_is_refused(saved, change, message):
    with pytest.raises(InputError, match=message):
        ConditionModel.load(rewritten(saved / "boosted", lambda header: header.update(change)))


@given(st.floats(0, 1, exclude_max=True), st.booleans())
def test_a_cut_or_flipped_file_is_refused_or_whole(saved, where, cut):
    data = bytearray((saved / "boosted").read_bytes())
    position = int(where * len(data))
    data[position] ^= 0xFF
    (saved / "broken").write_bytes(data[:position] if cut else data)
    with contextlib.suppress(InputError):
        ConditionModel.load(saved / "broken").save(saved / "again")
        assert (saved / "again").read_bytes() == (saved / "boosted").read_bytes()


@given(st.sampled_from(METHODS), st.randoms(use_true_random=False), st.sampled_from([None, -1, 10**9, "x", [], {}]))
def test_a_tampered_header_is_refused_or_predicts(saved, method, random, value):
    def tamper(header):
        parent, key = header["model"], "method"
        while parent[key] and isinstance(parent[key], dict | list) and random.random() < 0.9:
            parent = parent[key]
            key = random.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
        parent[key] = value

    with contextlib.suppress(InputError):
        model = ConditionModel.load(rewritten(saved / method, tamper))
        assert predict(model, town().sewers[:20].assign(retired=None)).table["p_poor"].between(0, 1).all()


def test_a_file_that_unpacks_too_far_is_refused(saved, monkeypatch):
    monkeypatch.setattr(model_file, "MAX_BYTES", 1000)
    with pytest.raises(InputError, match="unpacks"):
        ConditionModel.load(saved / "boosted")


def test_a_missing_file_and_a_blocked_path_get_clear_errors(saved):
    with pytest.raises(InputError, match="could not be read"):
        ConditionModel.load(saved / "nothing")
    with pytest.raises(InputError, match="could not be written"):
        trained().model.save(saved / "boosted" / "model")
