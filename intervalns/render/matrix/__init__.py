"""The answer of `matrix`, in words and as JSON. Several schedules are ranked."""

from intervalns.render import words
from intervalns.render.matrix import json_fields, rounding, tables
from intervalns.render.matrix.notes import about_matrices
from intervalns.results.matrices import Ranking


def report(result: Ranking, paths: list[str]) -> str:
    facts = about_matrices(result)
    if paths:
        facts.append(("certificates", f"{len(paths)}, from {paths[0]} on"))
    lines = tables.ranking(result) if len(result) > 1 else tables.one_schedule(result[0])
    if facts:
        lines += ["", *words.labelled(facts)]
    if result[0].floats:
        lines += ["", *rounding.section(result)]
    return "\n".join(lines)


def fields(result: Ranking, paths: list[str]) -> object:
    """One object for one schedule, and else a list of them in the order given."""
    written, best_first = iter(paths), result.best_first()
    places = {id(each): place for place, each in enumerate(best_first, 1)}
    listed = [
        json_fields.report(each, dict(zip(each.certificates(), written, strict=False)))
        | {"place": places[id(each)]}
        for each in result
    ]
    return listed if len(listed) > 1 else listed[0]
