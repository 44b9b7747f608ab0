import json
import resource
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

from intervalns import InputError, matrix
from intervalns.readers.tensors import open_tensors

INDEX = "model.safetensors.index.json"


def diagonal(entry):
    return np.diag([1.0, entry])


def entries(source):
    with open_tensors(source) as (found, _):
        return {each.full_name: each.load()[1, 1] for each in found}


@pytest.fixture
def sharded(tmp_path):
    folder = tmp_path / "model"
    folder.mkdir()
    save_file({"a": diagonal(2), "b": diagonal(3)}, folder / "1.safetensors")
    save_file({"c": diagonal(4)}, folder / "2.safetensors")
    shards = {"a": "1.safetensors", "b": "1.safetensors", "c": "2.safetensors"}
    (folder / INDEX).write_text(json.dumps({"metadata": {}, "weight_map": shards}))
    (folder / "config.json").write_text("{}")
    (folder / "._1.safetensors").write_text("from macOS")
    return folder


def test_shards_read_as_one_file_however_they_are_named(sharded):
    everything = [*sharded.glob("?.safetensors"), sharded / INDEX]
    for source in (sharded, f"{sharded}/", sharded / INDEX, everything, [sharded, sharded]):
        assert entries(source) == {"a": 2, "b": 3, "c": 4}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_index_saved_on_windows(sharded, encoding):
    (sharded / INDEX).write_text((sharded / INDEX).read_text(), encoding=encoding)
    assert len(entries(sharded)) == 3


def test_among_several_files_a_name_begins_with_its_file(tmp_path):
    paths = [tmp_path / step / "g.npz" for step in ("100", "200")]
    for entry, path in enumerate(paths, 2):
        path.parent.mkdir()
        np.savez(path, w=diagonal(entry), v=diagonal(9))
    expected = {"100/g.npz:w": 2, "100/g.npz:v": 9, "200/g.npz:w": 3, "200/g.npz:v": 9}
    assert entries(paths) == entries([path.parent for path in paths]) == expected
    for only, chosen in (("w", ["100/g.npz:w", "200/g.npz:w"]), ("2*:v", ["200/g.npz:v"])):
        assert [each.name for each in matrix(paths, only=only).matrices] == chosen


def test_a_bad_file_is_skipped_in_a_folder_and_an_error_when_named(tmp_path):
    np.save(tmp_path / "good.npy", diagonal(2))
    (tmp_path / "bad.npz").write_text("no archive")
    report = matrix(tmp_path)
    assert [each.name for each in report.matrices + report.skipped] == ["good.npy:good", "bad.npz"]
    assert "not a valid .npz" in report.skipped[0].reason
    with pytest.raises(InputError, match="not a valid"):
        matrix(list(tmp_path.iterdir()))


def test_a_missing_or_damaged_shard_is_an_error(sharded):
    np.save(sharded / "other.npy", diagonal(2))
    (sharded / "2.safetensors").write_text("cut short")
    with pytest.raises(InputError, match="not a valid"):
        matrix(sharded)
    (sharded / "2.safetensors").unlink()
    with pytest.raises(InputError, match=r"'2\.safetensors', which is missing"):
        matrix(sharded)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{", "not a valid"),
        ("[" * 10**5, "not a valid"),
        ("[]", "no weight_map"),
        ('{"weight_map": {}}', "no weight_map"),
        ('{"weight_map": {"a": 1}}', "not a file of tensors"),
        ('{"weight_map": {"a": "../model/1.safetensors"}}', "not a file of tensors beside it"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_index(sharded, text, message):
    (sharded / INDEX).write_text(text)
    with pytest.raises(InputError, match=message):
        matrix(sharded / INDEX)


def test_a_folder_may_hold_more_files_than_can_be_open_at_once(tmp_path):
    for number in range(300):
        np.savez(tmp_path / f"{number}.npz", w=diagonal(number))
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (200, limits[1]))
    try:
        assert sorted(entries(tmp_path).values()) == list(range(300))
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def test_a_file_that_is_replaced_meanwhile_is_not_misread(tmp_path):
    for name in "ab":
        np.savez(tmp_path / f"{name}.npz", w=diagonal(2))
    with open_tensors(tmp_path) as (found, _):
        np.savez(tmp_path / "a.npz", other=diagonal(3))
        with pytest.raises(InputError, match="changed while"):
            found[0].load()


def test_no_output_replaces_the_index(run, sharded):
    before = (sharded / INDEX).read_text()
    for source in ("model", f"model/{INDEX}"):
        outcome = run("matrix", source, "-o", f"model/{INDEX}")
        assert (outcome.status, "overwrite" in outcome.err) == (2, True)
    assert Path("model", INDEX).read_text() == before
    with pytest.raises(InputError, match="overwrite"):
        matrix(sharded, output=sharded / INDEX)
