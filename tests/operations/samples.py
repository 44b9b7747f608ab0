"""Seeded calls of each spelling in the table, as source text that the real framework can run."""

import random
import re

from intervalns.operations.spellings import role

CASTS = {
    "torch": "{}.to(torch.{})",
    "jax": "{}.astype(jax.numpy.{})",
    "numpy": "{}.astype(numpy.{})",
    "mlx": "{}.astype(mlx.core.{})",
    "tensorflow": "tensorflow.cast({}, tensorflow.{})",
}
MODULES = {"jax": "jax.numpy", "mlx": "mlx.core"}
SHAPES = (3, 5), (4, 4), (8, 16), (64, 64), (2, 4, 4), (4, 4, 4), (1, 8, 8)

# g has eight bits an entry, from 1 to 2, so that the order of a sum cannot matter.
VARIABLES = {
    "other": "3 - g",
    "signed": "g - 1.5",
    "flipped": "{swap}",
    "wide": "{float32}",
    "total": "{total}",
    "size": "{size}",
    "made": "{array}(1.02)",
    "rows": "{array}([[3.4445, -4.775, 2.0315], [1.875, -1.25, 0.375]])",
}
NUMBERS = ["3.4445", "-4.775", "2", "1e-7"]
NUMPY_NUMBERS = ["numpy.sqrt(1.04)", "numpy.float32(1.02)"]
MATRICES = ["g", "g", "signed", "flipped"]
POOLS = {
    "x": MATRICES,
    "y": ["other", "wide", "total", "made", *NUMBERS, *NUMPY_NUMBERS],
    "p": ["g", "signed"],
    "q": ["flipped", "flipped", "other", "wide"],
    "out": ["other", "wide", "{product}"],
    "alpha": NUMBERS,
    "beta": [*NUMBERS, "0"],
    "weight": ["0.05", "0.37", "0.95"],
    "eps": ["1e-7", "100"],
    "value": NUMBERS,
    "epsilon": ["1e-14", "1e6"],
    "max": ["None", "1.3"],
    "exponent": ["2", "0.5", "-0.5", "-1", "0.25", "3", "4"],
    "axes": ["None", "-1", "0", "1", "(-2, -1)", "(1, 0)", "(0, 2, 1)", "(2, 1, 0)"],
    "keep": ["True", "False"],
    "order": ["None", "2", "2", "1", "'fro'", "float('inf')"],
    "dtype": ["{lib}.float32", "{lib}.float16", "{lib}.bfloat16", "g.dtype"],
    "targets": ["{lib}.float16", "wide", "'cpu'", "g.device"],
    "copy": ["True", "False"],
    "shape": ["g.shape", "(-1, g.shape[-1])", "(1, *g.shape)", "(2, *g.shape)", "(-1,)", "3"],
    "first": ["-2", "-1", "0"],
    "second": ["-1", "-1", "1"],
    "n": ["2", "3"],
    "m": ["2", "3"],
    "key": ["None", "(..., None)", "0", "...", "(-1, 1)", "slice(1, None)", "slice(None)"],
    "equation": [
        "'ij,jk->ik'",
        "'ij,kj->ik'",
        "'...ji,...jk->...ik'",
        "'bij,bjk->bik'",
        "'ij,ij->'",
    ],
    "transpose_a": ["True", "False"],
    "transpose_b": ["True", "False"],
    "start_dim": ["0", "1"],
    "end_dim": ["-1", "-2"],
    "offset": ["0"],
    "index": ["0", "-1"],
    "compute_uv": ["False"],
    "precision": ["'highest'"],
    "dimension_numbers": ["(((1,), (0,)), ((), ()))", "(((2,), (2,)), ((0,), (0,)))"],
    "broadcast_dimensions": ["(1, 2)", "(0, 1)"],
    "condition": ["True", "False"],
    "arrays": ["[g, other]", "(g,)", "[g, flipped, g]", "[signed, other, g]"],
    "count": ["1", "2", "4"],
    "length": ["1", "2", "4"],
    "nan": ["0.0", "1.0"],
    "posinf": ["0.0"],
    "neginf": ["0.0"],
    "_": ["jax.sharding.SingleDeviceSharding(jax.devices()[0])"],
}
TERMS = [*MATRICES, "total", "made", "rows", "3.4445", "1.04", *NUMPY_NUMBERS]
TABLES = ["[3.4445, -4.775]", "numpy.array([3.4445, -4.775])", "[2, -1]"]
BY_RULE = {
    **{rule: {"x": TERMS} for rule in ("combine", "scale", "scale_by_operator", "power")},
    **{rule: {"x": [*TERMS, *TABLES]} for rule in ("convert", "constant")},
    "add": {"x": [each for each in TERMS if each != "flipped"]},  # mixed layouts go one by one
    "index": {"x": ["g", "flipped", "rows"]},
    "select": {"x": ["g", "rows"], "axes": ["0", "-1"]},
    "item": {"x": ["total", "made", "g"]},
    "to_list": {"x": ["total", "rows"]},
    "addmm": {"x": ["{product}", "other"]},
    "lerp": {"y": ["other", "wide"]},
    "like": {"y": ["other", "flipped"]},
    "greater": {"x": ["size", "0", "1e-7"], "y": ["size", "0", "1e-7"]},
    "where": {"x": [*MATRICES, "total", "2.5"], "condition": ["size > 0", "size == 0"]},
    "every": {"condition": ["size > 0", "size < 1e-7"]},
    **{rule: {"axes": ["0", "1", "-1"]} for rule in ("stack", "concatenate", "chunk", "split")},
    "unbind": {"axes": ["0", "1", "-1"]},
    "add_entrywise": {"x": ["g", "signed"], "q": ["other", "wide", "total"]},
    "divide_no_nan": {"y": ["size"]},
    "einsum": {"p": ["signed"], "q": ["signed", "flipped", "other", "wide"]},
    "size": {"axes": ["0", "-1"]},
    "squeeze": {"x": ["g", "g[None]"], "axes": ["0", "(0,)", "None", "-1"]},
    "expand": {"shape": ["g.shape", "(1, *g.shape)", "(2, *g.shape)", "(3, 3)"]},
}
BY_NAME = {
    "jax.lax.reduce_sum": {"axes": ["(0,)", "(1,)", "(0, 1)"]},
    "jax.lax.reduce_max": {"axes": ["(0,)", "(1,)", "(0, 1)"]},
    "tensorflow.expand_dims": {"axes": ["0", "-1"]},
    ".norm": {"axes": ["None", "-1", "0", "(-2, -1)"]},
    ".transpose": {"axes": ["(1, 0)", "(0, 2, 1)", "(2, 1, 0)"]},
    "torch.linalg.multi_dot": {
        "arrays": ["[g, flipped, g * 0 + 3]", "[flipped, g, flipped * 0 + 3]"]
    },
    "torch.device": {"x": ["'cpu'"]},
    ".type_as": {"targets": ["wide", "other"]},
    "torch.addmm": {"out": ["{product}"]},
    "torch.linalg.vector_norm": {"order": ["2", "1", "float('inf')"]},
    "tensorflow.norm": {"order": ["'euclidean'", "'fro'", "2", "1"]},
    "tensorflow.linalg.norm": {"order": ["'euclidean'", "'fro'", "2", "1"]},
}


def call(spelling, package, source):
    """One call, with some of its parameters, each by position or by keyword."""
    pools = POOLS | BY_RULE.get(spelling.rule.__name__, {}) | BY_NAME.get(spelling.name, {})
    if spelling.in_place or spelling.name.startswith("."):
        pools["x"] = [x for x in pools["x"] if x[0].isalpha() and "numpy" not in x and x != "made"]
    args, keywords, used = [], [], set()
    by_position = source.randint(1, len(spelling.positional) + 1)
    for index, name in enumerate((*spelling.positional, spelling.rest, *spelling.keyword_only)):
        if name is None:
            continue
        value, is_next = source.choice(pools[role(name)]), index == len(args)
        is_positional = name in spelling.positional and (
            name == name.upper() or index < by_position
        )
        if is_next and (is_positional or name == spelling.rest):
            args.append(source.choice([value, f"*{value}"]) if name == spelling.rest else value)
        elif not name.isupper() and source.random() < 0.6:
            keywords.append(f"{name}={value}")
        else:
            continue
        used.add(name)
    return _function(statement(spelling.name, args, keywords), package), used


def statement(name, args, keywords):
    first, second, third, *_ = [*args, "", "", ""]
    if name.startswith("."):
        return f"result = ({first}){name}({', '.join([*args[1:], *keywords])})"
    if "." in name or name.endswith("()"):
        return f"result = {name.removesuffix('()')}({', '.join([*args, *keywords])})"
    if name.isidentifier():
        return f"result = ({first}).{name}"
    if name.endswith("=") and name != "[]=":
        return f"result = {first}; result {name} {second}"
    return {
        "-X": f"result = -{first}",
        "[]": f"result = {first}[{second}]",
        "[]=": f"result = {first}; result[{second}] = {third}",
    }.get(name, f"result = ({first}) {name} ({second})")


def _function(line, package):
    lib = MODULES.get(package, package)
    is_tensorflow = package == "tensorflow"
    single = CASTS[package].format("g", "float32")
    words = {
        "lib": lib,
        "swap": f"{lib}.linalg.matrix_transpose(g)" if is_tensorflow else "g.swapaxes(-1, -2)",
        "float32": CASTS[package].format("(3 - g)", "float32"),
        "total": f"{lib}.{'reduce_' * is_tensorflow}sum({single}) / 64",
        "size": f"{lib}.{'reduce_' * is_tensorflow}sum(abs({single}))",
        "array": f"{lib}.{ {'torch': 'tensor', 'tensorflow': 'constant'}.get(package, 'array') }",
    }
    words["product"] = f"(g @ {words['swap']})"
    used = re.findall(r"(?<![.\w])\w+\b(?!=)", line)
    lines = [f"{name} = {text}" for name, text in VARIABLES.items() if name in used]
    body = "\n    ".join([*lines, line, "return result"]).format(**words)
    imports = sorted({lib, "numpy", *re.findall(r"\b(?:keras|math)\b", body)})
    return f"import {', '.join(imports)}\ndef f(g):\n    {body}\n"


def calls(spelling, package, count):
    source = random.Random(spelling.name)
    return [(*call(spelling, package, source), source.choice(SHAPES)) for _ in range(count)]
