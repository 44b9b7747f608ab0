"""The interpreter, put together. It follows a subset of Python, and gives `Unknown` for the rest.

Each part is a module of functions of the `State`, and imports only those that come before it:
switches, arrays, names, assignments, foreign, calls, expressions, statements. Where one needs a
later part, as a call needs its function's statements, it goes through `Language`.
"""

from intervalns.readers.python import calls, expressions, statements
from intervalns.readers.python.memory import Memory, Stop
from intervalns.readers.python.source import Source
from intervalns.readers.python.state import Language, State, Way
from intervalns.readers.tables.budget import Budget

_PYTHON = Language(expressions.evaluate, statements.run, calls.apply)


def start(source: Source, budget: Budget, way: Way) -> State:
    return State(source, Memory(budget), _PYTHON, way)


def run_module(state: State) -> None:
    """A statement that raises is passed over: what follows it is still worth reading."""
    for node in state.source.module.body:
        before = state.memory.now
        try:
            state.run([node])
        except Stop:
            state.memory.go_to(before)
