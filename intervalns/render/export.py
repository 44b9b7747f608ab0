"""What `export` says beside the file that it wrote."""

from intervalns.render import words
from intervalns.render.lean.statement import title


def report(source: str, path: str) -> str:
    facts = words.labelled([("theorem", title(source)), ("file", path)])
    return "\n".join(["EXPORTED, and not yet checked by Lean: run `lean` on the file", *facts])
