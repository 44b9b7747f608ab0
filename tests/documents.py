"""Small certificates written without the prover, to test the checker's rules one at a time."""

import json

from intervalns import checker
from intervalns.checker.rejections import REASONS


def link(image, *cuts, **more):
    return {"cuts": list(cuts), "image": image.split(), **more}


def _claim(kind, rows, sigma, changes):
    rows = [row.split() for row in rows.split(";")]
    claim = {"kind": kind, "powers": "all", "rows": rows, "extend": "repeat-last"}
    return {**claim, "sigma": sigma.split(), "arithmetic": {"kind": "real"}, **changes}


def _document(verdict, claim, proof):
    return {"format": 1, "verdict": verdict, "claim": claim, "proof": proof}


def band_claim(rows, sigma, band, steps=1, **changes):
    more = {"band": band.split(), "steps": steps, "forever": False}
    return _claim("band", rows, sigma, {**more, **changes})


def proof(rows, sigma, band, *links, loop=None, **changes):
    changes.setdefault("steps", len(links))
    claim = band_claim(rows, sigma, band, **changes)
    return _document("proved", claim, {"links": list(links), "loop": loop})


def witness(sigma, value, steps=1, bits=16, errors=""):
    stated = {"sigma": sigma, "steps": steps, "bits": bits}
    return {**stated, "errors": errors.split(), "value": value.split()}


def refutation(rows, sigma, band, evidence, **changes):
    return _document("refuted", band_claim(rows, sigma, band, **changes), evidence)


def budgets(values):
    return {"powers": "odd", "arithmetic": {"kind": "step-error", "budgets": values.split()}}


def converges(rows, sigma, links, contraction, order, rise=None, **changes):
    hints = {"rise": rise, "links": links, "contraction": contraction, "order": order}
    return _document("proved", _claim("convergence", rows, sigma, changes), hints)


def strays(rows, sigma, reason, evidence=None, **changes):
    claim = _claim("convergence", rows, sigma, changes)
    return _document("refuted", claim, {"reason": reason, "evidence": evidence})


def outcome(document):
    """The code of the checker's rejection, or "valid"."""
    try:
        checker.verify(
            document if isinstance(document, str) else json.dumps(document, ensure_ascii=False)
        )
    except checker.Rejected as reason:
        assert str(reason).startswith(REASONS[reason.code])
        assert isinstance(reason, checker.PastLimit) == reason.code.startswith("too-")
        return reason.code
    return "valid"
