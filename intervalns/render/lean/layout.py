"""Theorems laid out in files: one that stands alone, or the modules of a Lake package.

The Lean sources under NewtonSchulz/ go with them, and are the same for every theorem.
"""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.resources import files

from intervalns.model.errors import InputError
from intervalns.render.lean.theorem import Result, Theorem

ROOT = "NewtonSchulz"

LAKEFILE = f"""\
name = "{ROOT}"
defaultTargets = ["{ROOT}"]

[leanOptions]
autoImplicit = false
relaxedAutoImplicit = false

[[lean_lib]]
name = "{ROOT}"
globs = ["{ROOT}.+"]
"""

_FIELD = """\
variable {K : Type _} [Lean.Grind.Field K] [LE K] [LT K]
  [Std.LawfulOrderLT K] [Std.IsLinearOrder K] [Lean.Grind.OrderedRing K]
attribute [local instance] decimals"""

_OPTIONS = "set_option maxRecDepth 100000\nset_option maxHeartbeats 0"

_PROOF_OPTIONS = """\
set_option linter.unusedSectionVars false
set_option Elab.async false -- one batch at a time, to bound the kernel's memory"""

_CHECKER = """\
/-! ## A checker, proved sound

This part does not depend on the certificate. Nothing in it has to be trusted: Lean checks it. -/"""

HEADER_END = "@[expose] public section\n"


def module_name(name: str) -> str:
    """`muon-band` gives `MuonBand`. Only ASCII letters and digits of the name get into Lean."""
    joined = "".join(word[0].upper() + word[1:] for word in re.findall(r"[A-Za-z0-9]+", name))
    usable = joined[:1].isalpha() and joined.lower() not in ("checker", "definitions", "rounding")
    if len(joined) > 200:
        raise InputError("a certificate's name is past export's limit of 200 letters")
    return joined if usable else f"Theorem{joined}"


def single_file(theorem: Theorem) -> str:
    """A file that imports nothing. It holds just the sources that the theorem needs."""
    definitions, checker = (list(map(_body, part)) for part in _modules(theorem))
    opening = _opening(theorem, "It needs no library. The definitions")
    return _file(theorem, ROOT, ["module", opening], definitions, [_CHECKER, *checker])


def package(theorems: Mapping[str, Theorem]) -> dict[str, str]:
    """The Lean files of a package, by their paths. The keys are names from `module_name`."""
    files: dict[str, str] = {}
    for name, theorem in theorems.items():
        definitions, checker = _modules(theorem)
        files |= {module: source(module) for module in definitions + checker}
        imports = [f"public import {module}" for module in definitions]
        imports += [f"import {ROOT}.Checker.{need}" for need in theorem.needs]
        opening = _opening(theorem, "The imported definitions and those")
        header = ["\n".join(["module", *imports]), opening]
        files[f"{ROOT}.{name}"] = _file(theorem, f"{ROOT}.{name}", header, [], [])
    return {module.replace(".", "/") + ".lean": text for module, text in files.items()}


def title(source: str) -> str:
    """The theorem of a file from `single_file`, in words."""
    return source.partition("\n# ")[2].partition("\n")[0]


def _modules(theorem: Theorem) -> tuple[list[str], list[str]]:
    """The modules that a theorem needs: definitions, and parts of the checker."""
    modules = with_imports(f"{ROOT}.Checker.{need}" for need in theorem.needs)
    definitions = [module for module in modules if module.startswith(f"{ROOT}.Definitions.")]
    return definitions, [module for module in modules if module not in definitions]


def _opening(theorem: Theorem, definitions: str) -> str:
    last = "Claim" if len(theorem.results) == 1 else "Counterexample"
    theorems = "\n".join(f"    theorem {name}{signature}" for name, signature, _ in theorem.results)
    scope = "\n\nfor every ordered field `K`." if theorem.over_field else ""
    if theorem.corollary:
        scope += f" `{theorem.corollary.name}` says the same in your own spelling."
    return (
        f"/-!\n# {theorem.title}\n\n"
        f"Written by `intervalns export`, and tested with Lean 4.33. {definitions}\n"
        f"down to `{last}` are the whole statement. The file ends by proving\n\n"
        f"{theorems}{scope}\n-/"
    )


def _result(result: Result) -> str:
    gap = "" if result.proof.startswith("\n") else " "
    return f"public theorem {result.name}{result.signature} :={gap}{result.proof}"


def _file(
    theorem: Theorem, namespace: str, header: list[str], definitions: list[str], checker: list[str]
) -> str:
    opened = f"namespace {namespace}\n{_FIELD if theorem.over_field else 'open Rounding'}"
    results = [*theorem.results, *filter(None, [theorem.corollary])]
    parts = [
        *header,
        _OPTIONS,
        HEADER_END.strip(),
        *definitions,
        opened,
        *theorem.statement,
        f"end {namespace}",
        *checker,
        "end\n\n/-! ## The certificate -/",
        f"{opened}\nopen Checker\n{_PROOF_OPTIONS}",
        *theorem.hints,
        "/-! ## The theorem -/",
        *map(_result, results),
        f"#print axioms {theorem.results[-1].name}",
        f"end {namespace}",
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


@cache
def source(module: str) -> str:
    """The text of a module, such as `NewtonSchulz.Checker.Links`."""
    path = files(__package__).joinpath(module.replace(".", "/") + ".lean")
    return path.read_text(encoding="utf-8")


def _body(module: str) -> str:
    """The text without its header, to stand in a file with the modules that it imports."""
    return source(module).partition(HEADER_END)[2].strip()


def with_imports(modules: Iterable[str]) -> list[str]:
    """These modules and all that they import, each after its own imports."""
    found: list[str] = []
    for module in modules:
        found += [*with_imports(re.findall(r"^public import (\S+)", source(module), re.M)), module]
    return list(dict.fromkeys(found))
