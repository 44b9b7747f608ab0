"""The rows found for a program, held against running it in exact fractions."""

from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from intervalns.model.algebra import NotRows, rows_of_stage
from intervalns.model.kernels import KERNELS
from intervalns.model.program import Operation, Stage, exactly, run

NAMES = {"+": "add", "-": "subtract", "*": "multiply", "/": "divide"}
POINTS = [Fraction(k, 7) for k in (-9, 0, 1, 3, 7)]
coefficients = st.integers(-9999, 9999).map(lambda k: Fraction(k, 1000))
nonzero = coefficients.filter(bool)


def stage(text, constants=()):
    """A program in postfix. `=A` gives the last result a name."""
    program, stack, named = [], [], {}
    for word in text.split():
        if word in NAMES:
            stack[-2:], operands = [f"t{len(program)}"], tuple(stack[-2:])
            program.append(Operation(NAMES[word], "bf16", operands))
        elif word.startswith("="):
            named[word[1:]] = stack.pop()
        else:
            stack.append(named.get(word, word))
    return Stage(tuple(program), tuple(map(Fraction, constants)))


def checked_rows(stage):
    rows = rows_of_stage(stage)
    for x in POINTS:
        y = x
        for row in rows:
            y = sum(c * y ** (2 * k + 1) for k, c in enumerate(row))
        assert y == run(stage.program, x, Fraction(1), stage.constants, exactly)
    return rows


def gram_form(steps, follows="Z R * Z * =R"):
    """R is the square of the current iterate, and Q the product of the factors Z so far."""
    factors = [
        f"c{i} c{i + 1} R * + c{i + 2} R R * * + =Z Z Q * =Q" for i in range(0, 3 * steps, 3)
    ]
    return f"x x * =R 1 =Q {f' {follows} '.join(factors)} Q x *"


@pytest.mark.parametrize("kernel", KERNELS.values(), ids=KERNELS)
@settings(max_examples=20)
@given(row=st.lists(coefficients, min_size=1, max_size=6))
def test_a_named_kernel_applies_its_row(kernel, row):
    assert checked_rows(kernel.stage(row, "bf16")) == [(*row, *[0] * (3 - len(row)))]


@pytest.mark.parametrize(
    "text",
    [
        "x x * =A c0 c1 c2 A * + A * + x *",
        "x x * x * =Y c0 x * c1 Y * + c2 Y x * x * * +",
        "x x * =A x c2 A A * * c1 A * + c0 1 * + *",
        "x x * =A c0 x * 1 1 - c1 A * - c2 A * A * - x * -",
        "x x * =A c0 c2 / c1 c2 / A + A * + x * c2 *",
    ],
)
@settings(max_examples=15)
@given(row=st.tuples(coefficients, coefficients, nonzero))
def test_the_order_of_operations_does_not_change_the_row(text, row):
    assert checked_rows(stage(text, row)) == [row]


@settings(max_examples=40)
@given(st.lists(st.tuples(nonzero.map(abs), coefficients, nonzero), min_size=1, max_size=4))
def test_the_gram_form_gives_back_the_row_of_each_step(rows):
    assert checked_rows(stage(gram_form(len(rows)), sum(rows, ()))) == rows


@settings(max_examples=40)
@given(st.lists(st.tuples(nonzero, *[st.sampled_from([0, 1, -2])] * 2), min_size=2, max_size=3))
def test_the_gram_form_holds_with_linear_steps_and_either_sign(rows):
    assert 1 <= len(checked_rows(stage(gram_form(len(rows)), sum(rows, ())))) <= len(rows)


def test_an_empty_program_applies_no_row():
    assert checked_rows(stage("")) == []


@pytest.mark.parametrize(
    "text",
    [
        pytest.param("x x *", id="even"),
        pytest.param("x x * x * c0 +", id="constant term"),
        pytest.param("x x * x + x *", id="mixed powers"),
        pytest.param("x 1 x x * + /", id="rational"),
        pytest.param("x c0 c0 - /", id="over zero"),
        pytest.param("x =A" + " A A * =A" * 8 + " A x *", id="degree 257"),
        pytest.param(gram_form(2) + " x *", id="even Gram form"),
        pytest.param(gram_form(2).replace("Z Q * =Q", "", 1), id="factor left out"),
        pytest.param(gram_form(2) + " x +", id="terms of different steps"),
    ],
)
def test_what_is_no_sequence_of_odd_polynomials_is_refused(text):
    with pytest.raises(NotRows):
        rows_of_stage(stage(text, [3, -4, 2] * 2))
