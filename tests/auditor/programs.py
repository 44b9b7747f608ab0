"""Random Newton-Schulz programs as torch source, each with its rows, and one-token faults."""

import re
from fractions import Fraction
from typing import NamedTuple

TABLES = [
    [("3.4445", "-4.775", "2.0315")] * 5,
    [("1.875", "-1.25", "0.375")] * 6,
    [("3.4445", "-4.775", "2.0315")] * 3 + [("2.0", "-1.5", "0.5")] * 2,
    [("2.8769", "-3.1427", "1.2046"), ("2.8366", "-3.0525", "1.2012"), ("2.0", "-1.5", "0.5")],
]
"""Each has a wide margin, in any order of operations."""

NORMALISATIONS = [
    "X = X / (X.norm() + 1e-7)",
    "X = X / X.norm().clamp(min=1e-7)",
    "X = X / (X.norm(dim=(-2, -1), keepdim=True) * 1.02 + 1e-6)",
    "X = X * (X.square().sum() + 1e-12).rsqrt()",
    "X = torch.nn.functional.normalize(X, dim=(-2, -1), eps=1e-7)",
    "X = X / (torch.linalg.norm(X) + 1e-7)\nX = X / ((X @ X.mT).norm().sqrt() + 1e-7)",
]

LEFT = "I = torch.eye(X.size(-2), dtype=X.dtype)\nA = X @ X.mT\n"
RIGHT = "I = torch.eye(X.size(-1), dtype=X.dtype)\nA = X.mT @ X\n"
STEPS = [
    "A = X @ X.mT\nB = b * A + c * A @ A\nX = a * X + B @ X",
    "A = X @ X.T\nX = a * X + (b * A + c * (A @ A)) @ X",
    "A = X.T @ X\nX = X * a + X @ (A * b + (A @ A) * c)",
    "X = a * X + b * X @ X.T @ X + c * X @ X.T @ X @ X.T @ X",
    "A = X @ X.T\nY = A @ X\nX = a * X + b * Y + c * (A @ Y)",
    LEFT + "X = (a * I + A @ (b * I + c * A)) @ X",
    RIGHT + "X = X @ (a * I + b * A + c * A @ A)",
    "A = X @ X.T\nB = torch.addmm(A, A, A, beta=b, alpha=c)\nX = torch.addmm(X, B, X, beta=a)",
    "A = X.T @ X\nB = A.addmm(A, A, beta=b, alpha=c)\nX = X.addmm(X, B, beta=a)",
    "A = torch.empty(len(X), len(X), dtype=X.dtype)\n"
    "B, C = torch.empty_like(A), torch.empty_like(X)\n"
    "torch.mm(X, X.T, out=A)\ntorch.addmm(A, A, A, beta=b, alpha=c, out=B)\n"
    "torch.addmm(X, B, X, beta=a, out=C)\nX, C = C, X",
    "A = X @ X.T\nB = A @ A\nB *= c\nB += b * A\nX = (B @ X).add_(a * X)",
]

GRAM = """I = torch.eye(X.size(-2), dtype=X.dtype)
R, Q = X @ X.mT, I
for i, (a, b, c) in enumerate({rows}):
    if i in {restarts}:
        X = Q @ X
        R, Q = X @ X.mT, I
    Z = b * R + c * R @ R
    Q = a * Q + Q @ Z
    Y = a * R + R @ Z
    R = a * Y + Z @ Y
X = Q @ X"""


class Program(NamedTuple):
    text: str
    rows: list[tuple[Fraction, ...]]


def indented(text):
    return "".join(f"    {line}\n" for line in text.splitlines())


def listed(rows):
    return "[" + ", ".join(f"({', '.join(row)})" for row in rows) + "]"


def sound(random):
    table = random.choice(TABLES)
    rows = [tuple(map(Fraction, row)) for row in table]
    gram = random.random() < 0.15
    cast = "float()" if gram else random.choice(["bfloat16()", "float()", "clone()"])
    lines = [f"X = G.{cast}", random.choice(NORMALISATIONS)]
    if cast == "float()" and random.random() < 0.4:
        lines.append("X = X.half()")
    if gram:
        lines.append(GRAM.format(rows=listed(table), restarts=random.choice([(2,), (2, 4)])))
    else:
        split, scaled = random.choice([0, 0, 1, 2]), random.random() < 0.2
        for first, last in ((0, split), (split, len(table))):
            step = random.choice(STEPS)
            if scaled:
                step, shrink = "X = X / 1.01\n" + step, Fraction(100, 101)
                rows[first:last] = [
                    (a * shrink, b * shrink**3, c * shrink**5) for a, b, c in rows[first:last]
                ]
            if first < last:
                lines.append(f"for a, b, c in {listed(table[first:last])}:\n{indented(step)}")
    if random.random() < 0.5:
        turn = "if G.size(-2) > G.size(-1):\n    X = X.mT"
        lines = [lines[0], turn, *lines[1:], turn]
    body = indented("\n".join([*(line.rstrip() for line in lines), "return X"]))
    return Program(f"import torch\n\n\ndef ns(G):\n{body}", rows)


SLIPS = [
    (r" \+ ", " - "), (r" \+ ", " * "), (r" @ ", " * "), (r" / ", " * "), (r" \* ", " + "),
    (r" \* ", " / "), (r"\.m?T\b", ""), (r"\ba\b(?!,)", "b"), (r"\bb\b(?!,)", "c"),
    (r"\bc\b(?! in)", "a"), (r"\bA\b(?! =)", "X"), (r"\bX\b(?! =)", "G"), (r"\bB\b(?! =)", "A"),
    (r"\b[RYZ]\b(?! =)", "Q"), (r"\b[QY]\b(?! =)", "R"), (r"-(?=\d\.)", ""), (r"1e-\d+", "0"),
    (r"1e-(?=\d)", "1e"), (r"norm\(\)", "max()"), (r"norm\(\)", "sum()"), (r"sum\(\)", "mean()"),
    (r"\(-2, -1\)", "-1"), (r"keepdim=True", "keepdim=False"), (r"bfloat16|float", "half"),
    (r"half", "bfloat16"), (r"min=", "max="), (r"rsqrt", "sqrt"), (r"\.sqrt\(\)", ""),
    (r"1\.0[12]", "0.5"), (r"beta=a", "alpha=a"), (r"X = X /", "X /="), (r"X = ", "Y = "),
    (" > ", " < "),
]  # fmt: skip


def faulty(random, text):
    """The text with one token changed. The result may still be sound, or may not run."""
    places = [(found, new) for old, new in SLIPS for found in re.finditer(old, text)]
    kind = random.choice(sorted({(found.re.pattern, new) for found, new in places}))
    found, new = random.choice([each for each in places if (each[0].re.pattern, each[1]) == kind])
    return text[: found.start()] + new + text[found.end() :]
