"""What `export` says beside the files that it wrote."""

from collections.abc import Mapping

from intervalns.render import words
from intervalns.render.lean.layout import title

_HEADING = "EXPORTED, and not yet checked by Lean: run"


def report(source: str, path: str) -> str:
    facts = words.labelled([("theorem", title(source)), ("file", path)])
    return "\n".join([f"{_HEADING} `lean` on the file", *facts])


def package_report(modules: Mapping[str, str], folder: str) -> str:
    lines = [f"  {module}\n    {theorem}" for module, theorem in modules.items()]
    return "\n".join([f"{_HEADING} `lake build` in {folder}", *lines])
