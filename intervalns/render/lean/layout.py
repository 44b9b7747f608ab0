"""Theorems laid out in files: one that stands alone, or the modules of a Lake package."""

import re
from collections.abc import Mapping

from intervalns.model.errors import InputError
from intervalns.render.lean import library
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


def module_name(name: str) -> str:
    """`muon-band` gives `MuonBand`. Only ASCII letters and digits of the name get into Lean."""
    joined = "".join(word[0].upper() + word[1:] for word in re.findall(r"[A-Za-z0-9]+", name))
    usable = joined[:1].isalpha() and joined.lower() not in ("checker", "definitions", "rounding")
    if len(joined) > 200:
        raise InputError("a certificate's name is past export's limit of 200 letters")
    return joined if usable else f"Theorem{joined}"


def single_file(theorem: Theorem) -> str:
    """A file that imports nothing. It holds just the sources that the theorem needs."""
    definitions, checker = (list(map(library.body, part)) for part in _modules(theorem))
    opening = _opening(theorem, "It needs no library. The definitions")
    return _file(theorem, ROOT, ["module", opening], definitions, [_CHECKER, *checker])


def package(theorems: Mapping[str, Theorem]) -> dict[str, str]:
    """The Lean files of a package, by their paths. The keys are names from `module_name`."""
    files: dict[str, str] = {}
    for name, theorem in theorems.items():
        definitions, checker = _modules(theorem)
        files |= {module: library.source(module) for module in definitions + checker}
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
    modules = library.with_imports(f"{ROOT}.Checker.{need}" for need in theorem.needs)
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
        library.HEADER_END.strip(),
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
