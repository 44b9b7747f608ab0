"""The iterations of a file, and the one that a name means."""

import ast

from intervalns.graph.iteration import iteration_of
from intervalns.graph.nodes import ancestors, signature
from intervalns.model.doubts import Doubt
from intervalns.model.errors import InputError, IntervalnsError
from intervalns.model.messages import count
from intervalns.readers.python import interpreter
from intervalns.readers.python.entry import StaticCode
from intervalns.readers.python.outline import Outline, Part
from intervalns.readers.python.signs import called, is_norm, is_product
from intervalns.readers.python.walk import Start, Walk
from intervalns.readers.tables.budget import Budget
from intervalns.readers.tables.survey import Survey

MAX_ITERATIONS = 20

_CALLERS_DEEP = 3
_INVERSE_ROOT = (
    "starts an inverse-root iteration, as in Shampoo, whose steps are not odd polynomials "
    "of the singular values"
)


class Candidates:
    def __init__(
        self, outline: Outline, budget: Budget, backend: str, name: str | None, steps: int | None
    ) -> None:
        self.outline, self._budget, self.name, self.steps = outline, budget, name, steps
        self.named = [part for part in outline.parts.values() if name and _answers(part, name)]
        self.cores = [part for part in (*outline.loops, *outline.unrolled) if not part.replaced]
        self._callers = {core: self._normalising_callers(core) for core in outline.loops}
        callers = {caller for each in self._callers.values() for caller in each}
        state = interpreter.start(outline.source, budget, backend)
        self.walk = Walk(outline, state, {*self.cores, *callers, *self.named})

    def survey(self, near: str = "") -> Survey:
        """The file's tables, or those within a function and around it."""
        self.walk.state.restart(self.walk.end, self.walk, self._budget)
        return self.walk.survey(near)

    def code(self) -> StaticCode | None:
        """The one iteration that is meant, or None if a table is."""
        if self.name and not self.named:
            return None
        cores = self.cores
        if self.named:
            own = [core for core in cores if core in self.named]
            cores = own or [core for core in cores if self._calls(core)]
            if not cores:
                cores = [part for part in self.named if self.outline.has(part.nodes, is_product)]
        if len(cores) > MAX_ITERATIONS:
            raise InputError(
                f"it is past the limit of {MAX_ITERATIONS} iterations. Name a function"
            )
        found = {code.part: code for core in cores for code in self._entries(core)}
        codes = [code for code in found.values() if self._is_real(code)]
        polar = [code for code in codes if not self._is_inverse_root(code)]
        for code in codes if not polar else ():
            code.give_up(Doubt("form", code.at(code.line), _INVERSE_ROOT))
        evident = [code for code in polar if code.probe or self.outline.is_evident(code.part)]
        distinct: dict[object, StaticCode] = {}
        for code in evident or polar or codes[:1]:
            distinct.setdefault(signature(code.probe.output) if code.probe else code, code)
        if len(distinct) > 1:
            lines = [f"  {_listed(code)}" for code in distinct.values()]
            heading = "found several iterations. Choose one as FILE:NAME or FILE:LINE"
            raise InputError("\n".join([heading, *lines]))
        return next(iter(distinct.values()), None)

    def _calls(self, part: Part) -> list[Start]:
        """Its calls; or if the name is a caller's, those that this caller makes."""
        calls, named = self.walk.starts[part.node], {each.node for each in self.named}
        if not named or part in self.named:
            return calls
        inside = {each.node for each in self.outline.parts.values() if each.outer in self.named}
        return [call for call in calls if (named | inside) & {part.node, *call.callers}]

    def _entries(self, core: Part) -> list[StaticCode]:
        """The function itself, or the callers that normalise for it."""
        anchors = self.outline.loops.get(core, [])
        code = StaticCode(self.walk, core, anchors, self._calls(core), self.steps)
        if not _needs_norm(code) if code.probe else self.outline.has(core.nodes, is_norm):
            return [code]
        callers = [
            StaticCode(
                self.walk,
                part,
                calls,
                self._calls(part) or self.walk.starts[part.node],
                self.steps,
            )
            for part, calls in self._callers.get(core, {}).items()
        ]
        return [each for each in callers if not each.probe or not _needs_norm(each)] or [code]

    def _normalising_callers(self, core: Part) -> dict[Part, list[ast.AST]]:
        """The nearest callers that take a norm, each with its calls that lead to an iteration."""
        found, level = {}, [core]
        for _ in range(_CALLERS_DEEP):
            names = {name for name, parts in self.outline.named.items() if set(level) & set(parts)}
            level = []
            for part in self.outline.parts.values():
                if part.mentions & names and part not in self.outline.loops:
                    steps = names | {each.short for each in self.outline.loops}
                    calls = [node for node in part.nodes if called(node) in steps]
                    if calls and self.outline.has(part.nodes, _is_plain_norm):
                        found[part] = calls
                    else:
                        level.append(part)
        return found

    def _is_real(self, code: StaticCode) -> bool:
        """Code without a loop is an iteration only if it is named, or is seen to take steps."""
        return bool(code.anchors) or code.part in self.named or (_steps(code) or 0) > 1

    def _is_inverse_root(self, code: StaticCode) -> bool:
        square = not code.probe or len(set(code.probe.input.shape)) == 1
        return square and self.outline.is_inverse_root(code.part)


def _answers(part: Part, name: str) -> bool:
    """To its name, the end of it, the name of its class, or its line."""
    owner = part.name.rpartition(".")[0] if part.outer and not part.outer.outer else ""
    return (
        part.outer is not None
        and not part.replaced
        and (f".{part.name}".endswith(f".{name}") or name in (owner, str(part.line)))
    )


def _is_plain_norm(node: ast.AST) -> bool:
    return is_norm(node) and called(node) != "mean"


def _needs_norm(code: StaticCode) -> bool:
    """Whether it takes products of a matrix without taking a norm, a sum or a maximum."""
    assert code.probe
    nodes = ancestors(code.probe.output)
    return any(n.op in ("matmul", "addmm") for n in nodes) and not any(n.axes for n in nodes)


def _steps(code: StaticCode) -> int | None:
    try:
        return len(iteration_of(code.probe).rows) if code.probe else None
    except IntervalnsError:
        return None


def _listed(code: StaticCode) -> str:
    about = ""
    if code.doubt:
        about = f": cannot be followed, as {code.doubt.why}"
    elif steps := _steps(code):
        about = f": {count(steps, 'step')}"
    return f"{code.part.name or '(no function)'} (line {code.part.line}){about}"
