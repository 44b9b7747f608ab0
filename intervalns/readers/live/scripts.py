"""A training script, run until one of its optimizers is about to step."""

import gc
import importlib
import os
import runpy
import sys
import traceback
import weakref
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any, TypeVar

from intervalns.model.doubts import unreadable
from intervalns.model.errors import InputError
from intervalns.model.messages import quote
from intervalns.readers.live import guards
from intervalns.readers.live.optimizers import Kind
from intervalns.readers.live.places import Places, is_library

Answer = TypeVar("Answer")

_HANDLING = {"grad", "copy_", "add_", "sub_", "lerp_", "addmm_", "_foreach_add_", "_foreach_copy_"}


class _Ends(BaseException):
    """Not an `Exception`, which the script might catch."""


def at_first_step(path: str, args: Sequence[str], ask: Callable[[list[Kind]], Answer]) -> Answer:
    """The answer about the parameters of every optimizer that it has made by then."""
    if not os.path.isfile(path):
        raise InputError(f"no file is called {quote(path)}")
    try:
        torch: Any = importlib.import_module("torch")
    except ModuleNotFoundError as error:
        raise InputError(
            f"{error}. Run intervalns in the environment that the code runs in"
        ) from None
    made, outcomes = list[weakref.ref[Any]](), list[Answer | Exception]()
    places, folders = Places(os.path.abspath(path)), [os.path.dirname(os.path.abspath(path))]
    start = torch.optim.Optimizer.__init__

    def noted(optimizer: Any, *given: Any, **keywords: Any) -> None:
        made.append(weakref.ref(optimizer))
        start(optimizer, *given, **keywords)

    def about_to_step(optimizer: Any, *_: object) -> None:
        if not outcomes:
            try:
                kinds = _kinds(torch, [*made, weakref.ref(optimizer)])
                _require_all_in_optimizers(kinds, places)
                outcomes.append(ask(kinds))
            except Exception as error:
                outcomes.append(error)
        raise _Ends

    hook = sys.modules["torch.optim.optimizer"].register_optimizer_step_pre_hook(about_to_step)
    failure = unreadable("calls", None, "ends, and no torch optimizer has stepped", _FUNCTION)
    try:
        with (
            guards.importing(path, args),
            guards.replaced(sys, "path", folders + sys.path),
            guards.replaced(torch.optim.Optimizer, "__init__", noted),
        ):
            runpy.run_path(os.path.abspath(path), run_name="__main__")
    except _Ends:
        pass
    except (Exception, SystemExit) as error:
        refusal = places.refusal(error)
        failure = unreadable("raises", refusal.place, f"{refusal.cause}, before any step", _MEND)
    finally:
        hook.remove()
    outcome = outcomes[0] if outcomes else failure
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


_FUNCTION = "give it arguments that make it train, after --; or name a function, as FILE:NAME"
_MEND = "make the script run by itself; its own arguments go after --"


def _require_all_in_optimizers(kinds: list[Kind], places: Places) -> None:
    """The user's own `step` may do more than an optimizer's, and a loop may iterate by itself."""
    has_iteration = not all(each.reading.skipped for each in kinds)
    for frame, line in traceback.walk_stack(sys._getframe()):
        code = frame.f_code
        if code.co_filename == runpy.run_path.__code__.co_filename:
            return
        if is_library(code.co_filename) or "-packages" in code.co_filename:
            continue
        called = (frame.f_globals.get(name) for name in code.co_names)
        codes = code, *(each.__code__ for each in called if isinstance(each, FunctionType))
        handles = any(_HANDLING.intersection(each.co_names) for each in codes)
        if handles and (code.co_name == "step" or not has_iteration):
            cause = "is in code that handles gradients or weights, outside any torch optimizer"
            remedy = "audit the file without running it, or give its optimizer to `audit` in Python"
            raise unreadable("calls", places.of([(code.co_filename, line)]), cause, remedy)


def _kinds(torch: Any, made: list[weakref.ref[Any]]) -> list[Kind]:
    """An optimizer that another holds is stepped by that one."""
    from intervalns.readers.live import copies, torch_steps

    gc.collect()
    living = [*{id(x): x for x in (each() for each in made) if hasattr(x, "param_groups")}.values()]
    inner = {id(each) for outer in living for each in copies.holders(outer) if each is not outer}
    models = [each for each in gc.get_objects() if issubclass(type(each), torch.nn.Module)]
    parts = {id(part) for each in models for part in vars(each).get("_modules", {}).values()}
    roots = [each for each in models if id(each) not in parts and "_modules" in vars(each)]
    outermost = (each for each in living if id(each) not in inner)
    return [kind for each in outermost for kind in torch_steps.kinds(each, roots)]
