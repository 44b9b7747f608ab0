"""Why a certificate is rejected. A code keeps its meaning in every release; its words may not."""

REASONS = {
    # The document
    "not-json": "it is not complete JSON, or is nested too deeply",
    "escape": "a string has an escape",
    "repeated-key": "a key is repeated",
    "keys": "expected an object with exactly the keys",
    "list": "expected a list whose length is at least",
    "integer": "expected an integer in the range",
    "number": 'expected a number in a string, such as "0.32", "1e-3" or "1/270"',
    "word": "expected one of",
    "empty-interval": "an interval is empty",
    "no-format": "it is not a certificate: it has no format number",
    "later-format": "this version does not read its format: is it from a later one?",
    "needs-format-2": "format 1 has no such proof",
    "too-large": "it is past the limit of",
    "too-much-work": "checking it would take too much work",
    # The claim
    "step-without-row": "a step has no row",
    "not-singular-values": "the claim needs odd powers, and inputs and sizes of at least 0",
    "not-positive": "convergence is about positive inputs only",
    "even-degree": "a degree is even",
    "budgets": "expected budgets of at least 0: one, or one a step",
    "program": "a program is malformed",
    "constant": "a constant does not fit float32, or a divisor is 0 or not finite",
    # Links, chains and loops
    "cuts-out-of-order": "the cuts are out of order",
    "cell-leaves-image": "a cell is not mapped into its link's image",
    "leading-zero": "a divisor has a leading zero",
    "remainder": "a division leaves a remainder",
    "cofactor-negative": "a cofactor dips below 0",
    "steps-do-not-repeat": "the steps do not repeat",
    "loop-not-closed": "the loop does not close",
    "step-missed": "the proof misses a step",
    "leaves-band": "an output leaves the band",
    "count-is-off": "a count of values is off",
    "not-finite": "there is no value, or one that is not finite",
    "value-is-off": "a value that the proof states is off",
    # Witnesses
    "not-an-input": "the witness is not one of the claim's inputs",
    "over-budget": "an error is over budget",
    "orbit-too-large": "the orbit passes 2^bits",
    "step-not-claimed": "the witness runs for a number of steps that the claim does not name",
    "meets-band": "the witness is not outside the band",
    "not-escaped": "the witness has not escaped",
    "may-return": "a later step may bring the witness back",
    # Convergence
    "no-repeated-row": "the proof does not come to one repeated row",
    "rise": "a rise is needed just where sigma starts at 0, with one ratio a link",
    "sign-not-kept": "a step is not shown to keep inputs positive",
    "floor": "the floor is out of range",
    "no-growth": "small inputs are not shown to grow",
    "no-contraction": "the repeated row is not shown to contract",
    "order-is-higher": "the order is higher",
    "one-is-fixed": "1 is a fixed point",
    "not-repelling": "1 is not shown to repel a range of inputs",
    "trap-holds-one": "the trap holds 1",
    # Floors
    "points": "the points are not of the right number, order or range",
    "tree": "the tree has too few boxes, or too many",
    "floor-too-high": "the proof does not show so high a floor",
}


class Rejected(Exception):
    """The certificate does not establish its verdict. `code` is a key of `REASONS`."""

    def __init__(self, code: str, detail: str = "") -> None:
        super().__init__(code, detail)
        self.code, self.detail = code, detail

    def __str__(self) -> str:
        return f"{REASONS[self.code]} {self.detail}".rstrip()


class PastLimit(Rejected):
    """The certificate is larger, or demands more work, than the checker allows."""


def require(condition: object, code: str) -> None:
    if not condition:
        raise Rejected(code)
