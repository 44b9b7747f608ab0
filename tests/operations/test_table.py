"""Every spelling of the table against its real framework: as it is read, and as it is traced."""

import os
import subprocess
import sys

import numpy as np
import pytest
from operations import compare, samples
from support import ROOT, need_module, need_package

from intervalns import operations
from intervalns.dense.evaluator import evaluate
from intervalns.graph.nodes import Trace
from intervalns.operations import guards
from intervalns.operations.for_python import PYTHON
from intervalns.operations.tensors import Tensor
from intervalns.readers.live import frameworks
from intervalns.readers.live.places import Places

pytestmark = pytest.mark.filterwarnings("ignore")


def spellings(*packages):
    return [
        pytest.param(
            package, each, id=f"{package}-{name}", marks=[pytest.mark.slow] * (package != "numpy")
        )
        for package in packages
        for name, each in operations.framework(package).spellings.items()
    ]


@pytest.mark.parametrize(("package", "spelling"), spellings(*operations.FRAMEWORKS))
def test_it_is_read_as_the_framework_runs_it(package, spelling):
    need_module(package)
    assert compare.faults(spelling, package) == []


@pytest.mark.slow
@pytest.mark.parametrize("backend", operations.KERAS_BACKENDS)
def test_keras_on_each_backend(backend):
    need_module(backend)
    need_package("keras")
    settings = {**os.environ, "KERAS_BACKEND": backend, "PYTHONPATH": str(ROOT / "tests")}
    done = subprocess.run([sys.executable, compare.__file__], env=settings, capture_output=True)
    assert (done.returncode, done.stdout) == (0, b""), done.stderr


# numpy's scalar types are classes, and a stand-in for an array has no hook for those.
# Guards are followed only when the code is read.
TRACED = [
    each
    for each in spellings("torch", "jax", "numpy")
    if "-numpy.float" not in each.id and each.values[1].rule.__module__ != guards.__name__
]


@pytest.mark.parametrize(("package", "spelling"), TRACED)
def test_what_is_read_is_traced_alike(package, spelling):
    need_module(package)
    adapter, dtype = frameworks.adapter(package), operations.framework(package).dtypes[0]
    for text, _, shape in samples.calls(spelling, package, 12):
        matrix = np.random.default_rng(0).integers(128, 256, shape) / 128
        try:
            followed = compare.read(text, package, shape, dtype)
            compare.really(text, adapter.from_numpy(matrix, dtype, "cpu"))
        except Exception:
            continue
        if followed is None or not isinstance(result := followed[2], Tensor) or "empty" in text:
            continue
        if result.framework is PYTHON or not result.read().of_input or "rows" in text:
            continue
        exec(text, names := {})
        traced = adapter.trace(names["f"], adapter.from_numpy(matrix, dtype, "cpu"), Places(""))
        read = Trace(followed[0], result.read(), shape, flushes=traced.flushes)
        slack = 1e-6 if result.dtype in ("fp32", "fp64") else 0
        assert traced.output.dtype == result.dtype, text
        assert (traced.overwrites is None) == (followed[1].read() is followed[0]), text
        np.testing.assert_allclose(
            evaluate(traced, matrix), evaluate(read, matrix), slack, slack, err_msg=text
        )


@pytest.mark.parametrize("name", PYTHON.spellings)
def test_pythons_floats(name):
    number = "0" if name == ">" else "2.5"
    args = ["float(abs(g).sum())", number][: len(PYTHON.spellings[name].positional)]
    text = f"import math\ndef f(g):\n    {samples.statement(name, args, [])}\n    return result"
    assert compare.compare(text, "numpy", (3, 5), "fp32", is_near=True)
