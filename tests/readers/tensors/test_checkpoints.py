import argparse
import pickle
import shlex
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file
from support import ROOT, need_module

from intervalns import InputError, matrix, singular_values


@pytest.fixture
def torch():
    return need_module("torch")


def trained(torch, optimizer, named=True):
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(6, 4, False), torch.nn.Linear(4, 3, False))
    stepper = optimizer(model.named_parameters() if named else model.parameters())
    model(torch.randn(8, 6)).square().sum().backward()
    stepper.step()
    return model, stepper


def names(items):
    return [each.name for each in items]


@pytest.mark.parametrize("zipped", [True, False])
@pytest.mark.parametrize("suffix", [".pt", ".pth", ".bin", ".ckpt"])
def test_a_checkpoint_gives_its_momenta_under_the_names_of_the_parameters(
    torch, tmp_path, suffix, zipped
):
    model, muon = trained(torch, torch.optim.Muon)
    adam = trained(torch, torch.optim.AdamW)[1]
    saved = {"model": model.state_dict(), "opt": [muon.state_dict(), adam.state_dict()], "step": 1}
    path = tmp_path / f"last{suffix}"
    torch.save(saved, path, _use_new_zipfile_serialization=zipped)
    report = matrix(path)
    assert names(report.matrices) == [f"opt.0.state.{n}.weight.momentum_buffer" for n in (0, 1)]
    momentum = muon.state[model[1].weight]["momentum_buffer"]
    assert report.matrices[1].spectrum == singular_values(momentum)
    assert {"model.0.weight", "opt.1.state.0.weight.exp_avg"} < set(names(report.skipped))
    assert names(matrix(path, only="model.*").matrices) == ["model.0.weight", "model.1.weight"]
    assert names(matrix(path, only="*1.weight*").matrices) == [report.matrices[1].name]
    both = matrix(path, only=["model.0*", "opt.1.state.0*"]).matrices
    assert names(both) == ["model.0.weight", "opt.1.state.0.weight.exp_avg"]


def test_an_optimizer_in_memory_and_without_names(torch):
    adam = trained(torch, torch.optim.AdamW, named=False)[1]
    assert names(matrix(adam.state_dict()).matrices) == ["state.0.exp_avg", "state.1.exp_avg"]
    assert names(matrix(adam.state, only="*avg").matrices) == ["0.exp_avg", "1.exp_avg"]


@pytest.mark.parametrize(
    ("momentum", "others"),
    [
        ("optim.state.fc.weight.momentum_buffer", ["model.fc.weight", "optim.state.embed.exp_avg"]),
        ("state/0/momentum_buffer", ["state/0/second_momentum_buffer", "momentum_encoder/w"]),
        ("state.momentum.weight.exp_avg", ["momentum.weight", "state.momentum.weight.exp_avg_sq"]),
        ("momentum.fc", ["weights.fc"]),
        ("opt_state.0.mu.dense.kernel", ["params.mu.kernel", "opt_state.0.nu.dense.kernel"]),
    ],
)
def test_a_flattened_state_gives_its_momenta(tmp_path, momentum, others):
    tensors = dict.fromkeys([*others, momentum], np.eye(2))
    np.savez(tmp_path / "flat.npz", **tensors)
    save_file(tensors, tmp_path / "flat.safetensors")
    for source in (tensors, tmp_path / "flat.npz", tmp_path / "flat.safetensors"):
        report = matrix(source)
        assert names(report.matrices) == [momentum]
        assert sorted(names(report.skipped)) == sorted(others)


def test_a_layer_with_a_similar_name_is_no_momentum():
    layers = ["encoder.mu.weight", "momentum_encoder.weight", "head.weight"]
    assert names(matrix(dict.fromkeys(layers, np.eye(2))).matrices) == layers


def test_a_state_that_torch_flattened_and_one_without_its_groups(torch, tmp_path):
    states = need_module("torch.distributed.checkpoint.state_dict")
    model, muon = trained(torch, torch.optim.Muon, named=False)
    options = states.StateDictOptions(flatten_optimizer_state_dict=True)
    flat = states.get_optimizer_state_dict(model, muon, options=options)
    for state in (flat, muon.state_dict()["state"]):
        torch.save({"model": model.state_dict(), "optim": state}, tmp_path / "last.pt")
        assert names(matrix(tmp_path / "last.pt").skipped) == ["model.0.weight", "model.1.weight"]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:torch.distributed is disabled")
def test_the_command_given_for_a_distributed_checkpoint_works(torch, run):
    model, muon = trained(torch, torch.optim.Muon)
    state = {"model": model.state_dict(), "optim": muon.state_dict()["state"]}
    need_module("torch.distributed.checkpoint").save(state, checkpoint_id="step 9", no_dist=True)
    refusal = run("matrix", "step 9")
    assert refusal.status == 2
    command = shlex.split(refusal.err.partition("with: python ")[2])
    subprocess.run([sys.executable, *command], check=True, capture_output=True)
    found = matrix(command[-1]).matrices
    momenta = [state["momentum_buffer"] for state in muon.state.values()]
    assert [each.spectrum for each in found] == [*map(singular_values, momenta)]


@pytest.mark.slow
def test_the_step_given_for_dtensors_works(torch, tmp_path):
    tensors = need_module("torch.distributed.tensor")
    store = need_module("torch.testing._internal.distributed.fake_pg").FakeStore()
    torch.distributed.init_process_group("fake", rank=0, world_size=1, store=store)
    try:
        mesh = tensors.init_device_mesh("cpu", (1,))
        shared = tensors.DTensor.from_local(torch.eye(3), mesh, [tensors.Shard(0)])
        torch.save({"w": shared}, tmp_path / "part.pt")
        torch.save({"w": shared.full_tensor()}, tmp_path / "whole.pt")
        with pytest.raises(InputError, match=r"full_tensor\(\)"):
            matrix({"w": shared})
    finally:
        torch.distributed.destroy_process_group()
    command = [sys.executable, "-m", "intervalns", "matrix", tmp_path / "part.pt"]
    refusal = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert (refusal.returncode, ".full_tensor()" in refusal.stderr) == (2, True)
    assert matrix(tmp_path / "whole.pt").matrices[0].spectrum == singular_values(np.eye(3))


def test_whatever_holds_the_tensors(torch, tmp_path):
    w = torch.tensor([[1.0, 2], [3, 5]])
    kinds = [w.bfloat16(), w.to_sparse(), torch.nn.Parameter(w), w.T.contiguous().T]
    for saved, expected in ((w, ["matrix"]), (kinds, ["0", "1", "2", "3"])):
        torch.save(saved, tmp_path / "w.pt")
        found = matrix(tmp_path / "w.pt").matrices
        assert names(found) == expected
        assert all(each.spectrum == singular_values(w) for each in found)
    torch.save({"w": w, "meta": w.to("meta"), "losses": [[0.5, 0.25]]}, tmp_path / "w.pt")
    assert names(matrix(tmp_path / "w.pt").skipped) == ["meta"]


def test_nothing_in_a_checkpoint_is_run(torch, tmp_path, monkeypatch):
    class Marker:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    monkeypatch.setenv("TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD", "1")
    torch.save({"w": torch.eye(2), "bad": Marker()}, tmp_path / "saved.pt")
    (tmp_path / "pickled.pt").write_bytes(pickle.dumps(Marker()))
    for name in ("saved.pt", "pickled.pt"):
        with pytest.raises(InputError, match=r"weights_only=True\) refuses"):
            matrix(tmp_path / name)
    assert not (tmp_path / "ran").exists()


def test_a_refusal_names_the_object_and_does_not_stop_a_folder(torch, tmp_path):
    torch.save(argparse.Namespace(), tmp_path / "training_args.bin")
    torch.save({"w": torch.eye(2)}, tmp_path / "model.pt")
    report = matrix(tmp_path)
    assert names(report.matrices) == ["model.pt:w"]
    assert "argparse.Namespace" in report.skipped[0].reason


def test_a_checkpoint_that_was_compressed_afterwards(torch, tmp_path):
    w = torch.arange(400.0).reshape(20, 20) % 7
    torch.save({"w": w, "padding": torch.randn(4000)}, tmp_path / "w.pt")
    with (
        zipfile.ZipFile(tmp_path / "w.pt") as plain,
        zipfile.ZipFile(tmp_path / "packed.pt", "w", zipfile.ZIP_DEFLATED) as packed,
    ):
        for name in plain.namelist():
            packed.writestr(name, plain.read(name))
    assert matrix(tmp_path / "packed.pt").matrices[0].spectrum == singular_values(w)


def test_a_checkpoint_that_is_cut_short(torch, tmp_path):
    torch.save({"w": torch.eye(2)}, tmp_path / "w.pt")
    whole = (tmp_path / "w.pt").read_bytes()
    for length in range(0, len(whole), 97):
        (tmp_path / "w.pt").write_bytes(whole[:length])
        with pytest.raises(InputError, match=r"damaged|refuses"):
            matrix(tmp_path / "w.pt")


@pytest.mark.parametrize("version", ["1.13.1", "2.9.1+cu128", "2.10.0a0+b558c98", "2.10.0rc1", "?"])
def test_an_old_torch_is_never_asked_to_load(torch, tmp_path, monkeypatch, version):
    torch.save(torch.eye(2), tmp_path / "w.pt")
    monkeypatch.setattr(torch, "__version__", "2.10.0+cpu")
    assert matrix(tmp_path / "w.pt")
    monkeypatch.setattr(torch, "__version__", version)
    monkeypatch.setattr(torch, "load", lambda *_, **__: pytest.fail("it was loaded"))
    with pytest.raises(InputError, match=r"only torch 2\.10 or later .* this is torch"):
        matrix(tmp_path / "w.pt")


def test_without_torch(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    (tmp_path / "w.pt").touch()
    with pytest.raises(InputError, match="torch is not installed"):
        matrix(tmp_path / "w.pt")


def test_nested_dicts_give_dotted_names_and_must_end():
    tree = {"block": {"w": [[1, 2], [3, 4]]}, "layers": [{"w": np.eye(2)}]}
    assert names(matrix(tree).matrices) == ["block.w", "layers.0.w"]
    tree["again"] = tree
    with pytest.raises(InputError, match="limit of 50 levels"):
        matrix(tree)
