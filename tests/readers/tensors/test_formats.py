import io
import json
import pickle
import struct
import subprocess
import sys
import tracemalloc
import zipfile
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib import format as npy
from safetensors.numpy import save, save_file
from support import need_module

from intervalns import InputError
from intervalns.commands.matrix import matrix
from intervalns.readers.arrays import as_matrix
from intervalns.readers.tensors import open_tensors

VALUES = np.array([[1.0, 2, 3], [4, 5, 7]])


def read(source):
    with open_tensors(source) as (found, _):
        return {tensor.full_name: as_matrix(tensor.load()).tolist() for tensor in found}


def written(writer, *arrays, **named):
    file = io.BytesIO()
    writer(file, *arrays, **named)
    return file.getvalue()


def header(shape):
    fields = {"descr": "<f8", "fortran_order": False, "shape": shape}
    return written(npy.write_array_header_1_0, fields)


def zipped(data, method=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        archive.writestr("w.npy", data)
    return file.getvalue()


def safetensor(dtype, shape, size):
    text = json.dumps({"w": {"dtype": dtype, "shape": shape, "data_offsets": [0, size]}}).encode()
    return struct.pack("<Q", len(text)) + text + bytes(size)


FILES = {
    "w.npy": written(np.save, VALUES),
    "w.npz": written(np.savez, w=VALUES),
    "packed.NPZ": written(np.savez_compressed, w=VALUES),
    "w.safetensors": save({"w": VALUES}),
}


@pytest.fixture(scope="module")
def put(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")

    def write(name, data):
        (folder / name).write_bytes(data)
        return folder / name

    return write


@pytest.mark.parametrize("name", FILES)
def test_each_format_whole_and_cut_short(put, name):
    assert read(put(name, FILES[name])) == {"w": VALUES.tolist()}
    for length in range(len(FILES[name])):
        with pytest.raises(InputError, match="not a valid"):
            read(put(name, FILES[name][:length]))


@given(st.sampled_from(list(FILES)), st.integers(0, 400), st.integers(1, 255))
def test_a_changed_byte_gives_a_matrix_or_an_input_error(put, name, place, change):
    data = bytearray(FILES[name])
    data[place % len(data)] ^= change
    try:
        found = read(put(name, data))
    except InputError:
        return
    assert all(np.size(values) == VALUES.size for values in found.values())


@pytest.mark.parametrize("dtype", [ml_dtypes.bfloat16, np.float16, np.float32, np.int8, np.uint64])
def test_safetensors_dtypes(tmp_path, dtype):
    save_file({"w": VALUES.astype(dtype)}, tmp_path / "w.safetensors")
    assert read(tmp_path / "w.safetensors") == {"w": VALUES.tolist()}


def test_bf16_in_a_process_that_has_not_loaded_ml_dtypes(tmp_path):
    save_file({"w": VALUES.astype(ml_dtypes.bfloat16)}, tmp_path / "w.safetensors")
    command = [sys.executable, "-m", "intervalns", "matrix", tmp_path / "w.safetensors", "--json"]
    printed = subprocess.run(command, capture_output=True, check=True).stdout
    assert json.loads(printed)["matrices"][0]["rank"] == [2, 2]


def test_byte_order_and_fortran_order(put):
    data = written(np.save, np.asfortranarray(VALUES.astype(">f4")))
    assert read(put("w.npy", data)) == {"w": VALUES.tolist()}


def test_torch_tensors():
    torch = need_module("torch")
    base = torch.tensor(VALUES, requires_grad=True)
    kinds = [base, base.bfloat16(), base.to(torch.float8_e4m3fn), base.to_sparse(), base.long()]
    assert list(read(dict(enumerate(kinds))).values()) == [VALUES.tolist()] * len(kinds)


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("w.npy", header((10**6, 10**6)) + bytes(8), "do not fit"),
        ("w.npy", header((-1, -1)) + bytes(8), "do not fit"),
        ("w.npy", header((0, 10**40)), "not a valid"),
        ("w.npy", b"\x93NUMPY\x01\x00\x00\x20" + b"-" * 8191 + b"1", "malformed header"),
        ("w.npy", b"\x93NUMPY\x02\x00\xff\xff\xff\xff{", "not a valid"),
        ("w.npy", written(np.save, VALUES.astype(ml_dtypes.bfloat16)), "save it as float32"),
        ("w.npz", zipped(header((10**6, 10**6))), "do not fit"),
        ("w.npz", zipped(header((1, 1)) + bytes(10**7)), "do not fit"),
        ("w.npz", zipped(FILES["w.npy"], zipfile.ZIP_BZIP2), "compressed in a way"),
        ("w.npz", zipped(b"some notes"), "not an array"),
        ("w.npz", written(np.savez), "no tensor"),
        ("w.safetensors", safetensor("F32", [10**6, 10**6], 4), "not a valid"),
        ("w.safetensors", struct.pack("<Q", 2**62) + b"{}", "not a valid"),
        ("w.safetensors", safetensor("F8_E4M3", [2, 2], 4), "F8_E4M3"),
        ("w.safetensors", safetensor("F32", [0, 2**62], 0), "no matrix|not a valid"),
        ("w.pkl", b"", "is not a .safetensors, "),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_files_that_lie_or_cannot_be_read(put, name, data, message):
    with pytest.raises(InputError, match=message):
        matrix(put(name, data))


def test_a_missing_file_or_a_folder(tmp_path):
    (tmp_path / "folder.npz").mkdir()
    for name in ("missing.npy", "folder.npz"):
        with pytest.raises(InputError, match=r"no file|has no \.safetensors"):
            read(tmp_path / name)


def test_a_pickle_is_never_run(put, tmp_path):
    class Marker:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    report = matrix(put("w.npz", written(np.savez, bad=np.array([[Marker()]]), good=VALUES)))
    assert [each.name for each in report.matrices + report.skipped] == ["good", "bad"]
    with pytest.raises(InputError, match="not a valid"):
        matrix(put("w.npy", pickle.dumps(Marker())))
    assert not (tmp_path / "ran").exists()


def test_an_oversized_tensor_is_skipped_unread(put, monkeypatch):
    monkeypatch.setattr("intervalns.readers.arrays.MAX_ENTRIES", 1000)
    tensors = {"big": np.zeros((1000, 1000)), "small": VALUES}
    packed = put("w.npz", written(np.savez_compressed, **tensors))
    for source in (packed, put("w.safetensors", save(tensors)), tensors):
        tracemalloc.start()
        report = matrix(source)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert "past the limit" in report.skipped[0].reason
        assert len(report.matrices) == 1
        assert peak < 4e6


def test_memory_follows_the_largest_tensor(put):
    values = np.random.default_rng(0).normal(size=(20_000, 2))

    def peak(count):
        path = put("w.npz", written(np.savez, *[values] * count))
        tracemalloc.start()
        matrix(path)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(10) < peak(1) + 2 * values.nbytes


def test_too_many_tensors():
    with pytest.raises(InputError, match="limit"):
        matrix(dict.fromkeys(range(100_001), VALUES))
    with pytest.raises(InputError, match="limit"):
        matrix(np.ones((100_001, 1, 1)), stack=True)


def test_an_exact_name_comes_before_a_pattern():
    tensors = {"x[0]": VALUES, "x0": VALUES}
    assert [each.name for each in matrix(tensors, only="x[0]").matrices] == ["x[0]"]
    assert [each.name for each in matrix(tensors, only="x[01]").matrices] == ["x0"]


def test_a_member_that_is_no_array_is_skipped(tmp_path):
    narrow = {str(t): np.ones((2, 2), t) for t in (ml_dtypes.float8_e5m2, ml_dtypes.float8_e4m3fn)}
    np.savez(tmp_path / "w.npz", good=VALUES, **narrow)
    with zipfile.ZipFile(tmp_path / "w.npz", "a") as archive:
        archive.writestr("notes.txt", "some notes")
    report = matrix(tmp_path / "w.npz")
    assert ([each.name for each in report.matrices], len(report.skipped)) == (["good"], 3)
