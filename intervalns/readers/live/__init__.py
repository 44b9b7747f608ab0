"""A user's own callable, which is run because they asked: docs/running.md describes it.

`LiveCode` calls it on arrays of its framework, and traces it into the graph of `model/graph.py`.
A framework is imported here only after the user's code has imported it.
"""

from intervalns.readers.live.code import LiveCode
from intervalns.readers.live.loading import load

__all__ = ["LiveCode", "load"]
