"""The gate between search and verdict: a proof becomes a certificate only through the checker."""

import json
import os
import re
from binascii import crc32
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import assert_never

from intervalns import checker
from intervalns.model.claims import (
    BandClaim,
    Certificate,
    Claim,
    ConvergenceClaim,
    Floats,
    MissesClaim,
    Reals,
    RowFloorClaim,
    StepError,
    TableFloorClaim,
    Verdict,
)
from intervalns.model.errors import InputError, Undecided
from intervalns.model.exact import Interval, text
from intervalns.model.files import PathLike, write_outputs
from intervalns.model.program import on_diagonal
from intervalns.model.schedule import Extend, Schedule

_REAL: dict[str, object] = {"kind": "real"}
_encode = json.JSONEncoder(check_circular=False).encode


def issue(claim: Claim, verdict: Verdict, proof: Mapping[str, object]) -> Certificate:
    """Write the certificate out and have the checker accept that very text."""
    document = (
        (
            f'{{"format": {_format(claim, proof)}, "verdict": "{verdict}",\n'
            f' "claim": {_encode(claim_fields(claim))},\n'
            f' "proof": {_encode(proof)}}}\n'
        )
        .replace('}, {"cuts"', '},{"cuts"')
        .replace('{"cuts"', '\n  {"cuts"')
        .replace('}, {"points"', '},\n  {"points"')
    )
    try:
        checker.verify(document)
    except checker.PastLimit as error:
        raise Undecided(
            f"the certificate would be past a fixed limit of the checker: {error}. "
            "Use fewer steps, or a band with more room"
        ) from error
    return Certificate(claim, verdict, document)


def _format(claim: Claim, proof: Mapping[str, object]) -> int:
    """The earliest format that can hold the claim, so that earlier releases can check it too."""
    match claim:
        case BandClaim():
            return 2 if isinstance(claim.arithmetic, Floats) or "inner" in proof else 1
        case ConvergenceClaim():
            return 1
        case MissesClaim() | TableFloorClaim() | RowFloorClaim():
            return 2
        case _:
            assert_never(claim)


def claim_fields(claim: Claim) -> dict[str, object]:
    """The claim as a certificate holds it."""
    match claim:
        case BandClaim():
            return _band_fields(claim)
        case ConvergenceClaim(schedule, sigma):
            table = _table(schedule, len(schedule.rows), schedule.extend)
            return {"kind": "convergence", **table, "sigma": _texts(sigma), "arithmetic": _REAL}
        case MissesClaim(of, endless):
            return {"kind": "misses", "of": _band_fields(of, endless), "endless": endless}
        case TableFloorClaim(degrees, sigma, delta):
            shape: dict[str, object] = {"kind": "table-floor", "degrees": list(degrees)}
            return {**shape, "sigma": _texts(sigma), "delta": text(delta)}
        case RowFloorClaim(degree, steps, sigma, cap, delta):
            shape = {"kind": "row-floor", "degree": degree, "steps": steps}
            return {**shape, "sigma": _texts(sigma), "cap": text(cap), "delta": text(delta)}
        case _:
            assert_never(claim)


def _band_fields(claim: BandClaim, endless: bool = False) -> dict[str, object]:
    """Rows that no step reaches are left out."""
    schedule, arithmetic = claim.schedule, claim.arithmetic
    rows, extend = len(schedule.rows), schedule.extend
    if not (claim.forever or endless) and schedule.steps <= rows:
        rows, extend = schedule.steps, None
    match arithmetic:
        case Reals():
            table, named = _table(schedule, rows, extend), _REAL
        case StepError(budgets):
            table = _table(schedule, rows, extend)
            named = {"kind": "step-error", "budgets": _texts(budgets)}
        case Floats():
            table, named = _programs(schedule, rows, extend, arithmetic)
        case _:
            assert_never(arithmetic)
    return {
        "kind": "band",
        **table,
        "sigma": _texts(claim.sigma),
        "band": _texts(claim.band),
        "steps": schedule.steps,
        "forever": claim.forever,
        "arithmetic": named,
    }


def _table(schedule: Schedule, rows: int, extend: Extend | None) -> dict[str, object]:
    listed = [_texts(row) for row in schedule.rows[:rows]]
    return {"powers": "odd" if schedule.odd else "all", "rows": listed, "extend": extend}


def _programs(
    schedule: Schedule, rows: int, extend: Extend | None, floats: Floats
) -> tuple[dict[str, object], dict[str, object]]:
    """The rows of constants, and the arithmetic with one program for them all or one for each."""
    stages = [floats.stage(schedule, index) for index in range(rows)]
    programs = [on_diagonal(stage.program) for stage in stages]
    if len(set(programs)) == 1:
        del programs[1:]
    return {"rows": [_texts(stage.constants) for stage in stages], "extend": extend}, {
        "kind": "diagonal-float",
        "dtype": floats.inputs,
        "flush": floats.kernel.flushes,
        "programs": [[[name, dtype, *args] for name, dtype, args in each] for each in programs],
    }


def _texts(numbers: Iterable[Fraction]) -> list[str]:
    return [text(number) for number in numbers]


def file_name(certificate: Certificate) -> str:
    """A name that tells the claim, with a checksum of it so that no two claims share one."""
    claim = certificate.claim
    checksum = crc32(_encode(claim_fields(claim)).encode())
    stem = re.sub(r"[^A-Za-z0-9.-]+", "_", "-".join(_name_parts(claim))).lstrip(".-")
    return f"{stem}-{certificate.verdict}-{checksum:08x}.json"


def _name_parts(claim: Claim) -> list[str]:
    def ends(name: str, interval: Interval) -> list[str]:
        return [name, *(text(end)[:12] for end in interval)]

    match claim:
        case BandClaim(schedule, sigma, band):
            steps = f"{schedule.steps}steps"
            return [schedule.name[:40], *ends("sigma", sigma), *ends("band", band), steps]
        case ConvergenceClaim(schedule, sigma):
            return [schedule.name[:40], *ends("sigma", sigma)]
        case MissesClaim(of):
            return [*_name_parts(of), "misses"]
        case TableFloorClaim(degrees, sigma):
            return ["table-floor", *ends("sigma", sigma), f"{len(degrees)}steps"]
        case RowFloorClaim(_, steps, sigma):
            return ["row-floor", *ends("sigma", sigma), f"{steps}steps"]
        case _:
            assert_never(claim)


def paths(certificates: Mapping[str, Certificate | None], output: PathLike | None) -> list[str]:
    """Where `save` writes these certificates."""
    return list(_files(certificates, output))


def save(
    certificates: Mapping[str, Certificate | None],
    output: PathLike | None,
    inputs: Sequence[object],
) -> None:
    """Write named certificates, if asked to. No input is overwritten.

    In a folder each is NAME.json. Given FILE.json, the first is that and the rest FILE.NAME.json.
    """
    files = _files(certificates, output)
    write_outputs({path: each.text.encode() for path, each in files.items()}, inputs)


def save_one(
    certificate: Certificate | None, output: PathLike | None, inputs: Sequence[object]
) -> None:
    """Write a certificate to that very file, if asked to. No input is overwritten."""
    if certificate is not None and output is not None:
        write_outputs({os.fspath(output): certificate.text.encode()}, inputs)


def _files(
    certificates: Mapping[str, Certificate | None], output: PathLike | None
) -> dict[str, Certificate]:
    if output is None:
        return {}
    place = os.fspath(output)
    if place == "-":
        raise InputError("there may be several certificates: give a folder or a .json file")
    files = {}
    for index, (name, certificate) in enumerate(certificates.items()):
        path = os.path.join(place, f"{name}.json")
        if place.endswith(".json"):
            path = f"{place.removesuffix('.json')}.{name}.json" if index else place
        if certificate is not None:
            files[path] = certificate
    return files
