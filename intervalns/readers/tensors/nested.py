"""The tensors in nested dicts and lists, such as a checkpoint or an optimizer's state."""

from collections.abc import Iterator, Mapping
from functools import partial
from itertools import count
from typing import Any

from numpy.typing import NDArray

from intervalns.model.errors import InputError
from intervalns.readers.arrays import NamedTensor, Unsuitable, as_numpy, require_size

MAX_DEPTH = 50
MAX_ITEMS = 2_000_000

GATHER = (
    "Gather DTensors before you save them, on every rank: call .full_tensor() on each, or use "
    "get_optimizer_state_dict(model, optimizer, options=StateDictOptions(full_state_dict=True)) "
    "from torch.distributed.checkpoint.state_dict"
)

Keys = tuple[str, ...]
Leaf = tuple[Keys, object]
"""A value, after the keys that lead to it."""


def nested_tensors(root: object, in_checkpoint: bool = False) -> list[NamedTensor]:
    """Each tensor under the keys that lead to it, joined by dots.

    A caller's list of numbers is a matrix. In a checkpoint only real tensors count.
    """
    visits = count()

    def leaves(keys: Keys, value: object) -> Iterator[Leaf]:
        if len(keys) > MAX_DEPTH or next(visits) > MAX_ITEMS:
            raise InputError(
                f"the dicts and lists are past the limit of {MAX_DEPTH} levels or {MAX_ITEMS} items"
            )
        if inner := _optimizer_items(keys, value) or _items(keys, value, in_checkpoint):
            for item in inner:
                yield from leaves(*item)
        elif hasattr(value, "shape") or not (in_checkpoint or isinstance(value, Mapping)):
            yield keys, value

    return [
        NamedTensor(".".join(keys) if keys else "matrix", _shape(value), partial(_load, value))
        for keys, value in leaves((), root)
    ]


def _items(keys: Keys, value: object, in_checkpoint: bool) -> list[Leaf]:
    """What a dict or a list holds. Anything else holds nothing."""
    if isinstance(value, Mapping):
        # `optimizer.state` has whole tensors as its keys.
        return [
            ((*keys, str(place if hasattr(key, "detach") else key)), item)
            for place, (key, item) in enumerate(value.items())
        ]
    if isinstance(value, list | tuple) and (
        in_checkpoint or any(isinstance(item, Mapping) for item in value)
    ):
        return [((*keys, str(place)), item) for place, item in enumerate(value)]
    return []


def _optimizer_items(keys: Keys, value: object) -> list[Leaf]:
    """What an `optimizer.state_dict()` holds, under the parameters' names if it has them."""
    match value:
        case {"state": {**states}, "param_groups": [*groups], **others}:
            names = _parameter_names(groups)
            return _items(keys, others, False) + [
                ((*keys, "state", str(names.get(number, number))), buffers)
                for number, buffers in states.items()
            ]
    return []


def _parameter_names(groups: list[Any]) -> dict[object, object]:
    """torch saves the names if the optimizer was given `model.named_parameters()`."""
    names: dict[object, object] = {}
    for group in groups:
        match group:
            case {"params": [*numbers], "param_names": [*listed]} if len(numbers) == len(listed):
                names.update(zip(numbers, listed, strict=True))
    return names


def _shape(value: object) -> tuple[int, ...]:
    return tuple(getattr(value, "shape", ()))


def _load(value: object) -> NDArray[Any]:
    if hasattr(value, "full_tensor"):
        raise Unsuitable(f"it is a DTensor. {GATHER}")
    require_size(_shape(value))
    return as_numpy(value)
