"""Regenerate everything that the repository publishes: certificates/, the catalogue's page and
the README's picture. With --check, fail if a certificate or the page would change.
"""

import contextlib
import io
import sys
from fractions import Fraction
from pathlib import Path

import intervalns
from intervalns import cli
from intervalns.readers import catalogue
from intervalns.search.optimality import rows, tables

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs" / "catalogue.md"
MARK = "<!-- The rest is written by tools/publish.py. -->\n"

THEOREMS = {
    "muon-band": "certify --sigma-min 0.002 --delta 0.32",
    "muon-delta-0.3-refuted": "certify --sigma-min 1e-3 --delta 0.3",
    "muon-tauceti": "certify --sigma-min 1/270 --sigma-max 5/4 --band 17/25 5/4",
    "muon-invariant": (
        "certify --sigma-min 17/25 --sigma-max 5/4 --band 17/25 5/4 --steps 1 --forever"
    ),
    "muon-forever": "certify --sigma-min 1e-3 --band 0.68 1.14 --steps 7 --forever",
    "muon-bf16": "certify --sigma-min 0.002 --band 0.6796875 1.203125 --dtype bf16",
    "muon-bf16-unfused-refuted": (
        "certify --sigma-min 0.002 --delta 0.32 --dtype bf16 --kernel unfused"
    ),
    "muon-step-error": "certify --sigma-min 0.01 --band 0.68 1.14 --step-error 0.001",
    "muon-converges-refuted": "converge",
    "cubic-converges": "converge --schedule cubic",
    "quintic-converges": "converge --schedule quintic",
}
MILLI = Fraction(1, 1000), Fraction(1)
DESIGNS = {"intervalns-5": "0.001", "intervalns-constant": "0.002"}


def _stdout(command: str) -> str:
    printed = io.StringIO()
    with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(io.StringIO()):
        status = cli.run(command.split())
    if status not in (0, 1):
        raise SystemExit(f"intervalns {command} exited with {status}")
    return printed.getvalue()


def _certificates() -> dict[str, str]:
    texts = {f"{name}.json": _stdout(f"{command} -o -") for name, command in THEOREMS.items()}
    for name in catalogue.names():
        texts[f"catalogue/{name}.json"] = intervalns.bound(name, digits=6).certificate.text
    for name, sigma_min in DESIGNS.items():
        for suffix, dtype in (("", None), ("-bf16", "bf16")):
            band = intervalns.bound(
                name, sigma_min=sigma_min, sigma_max="1.01", digits=6, dtype=dtype
            )
            texts[f"{name}{suffix}.json"] = band.certificate.text
    for name, floor in (
        ("table-floor", tables.floor([5] * 5, MILLI)),
        ("row-floor", rows.floor(5, 5, MILLI)),
    ):
        assert floor is not None
        texts[f"quintic-{name}.json"] = floor.certificate.text
    proof = intervalns.certify(sigma_min="0.002", delta="0.32").certificate
    assert proof
    return {**texts, "muon-band.lean": intervalns.export(proof)}


def _page() -> str:
    lines = [
        PAGE.read_text(encoding="utf-8").partition(MARK)[0] + MARK,
        f"```text\n{_stdout('compare')}```\n",
        "## Sources\n",
        "| Name | What it is | Where the digits were read |\n|---|---|---|",
    ]
    for name in catalogue.names():
        entry = catalogue.entry(name)
        title = f"{entry.title}. {entry.note}".rstrip(". ")
        lines.append(f"| `{name}` | {title} | {entry.source} |")
    return "\n".join(lines) + "\n"


def main(check: bool) -> int:
    wanted = {ROOT / "certificates" / name: text for name, text in _certificates().items()}
    wanted[PAGE] = _page()
    stale = [p for p, text in wanted.items() if not p.exists() or p.read_bytes() != text.encode()]
    if check:
        for path in stale:
            print(f"{path.relative_to(ROOT)} is out of date: run python tools/publish.py")
        print(f"{len(wanted) - len(stale)} of {len(wanted)} published files regenerate exactly")
        return int(bool(stale))
    for path in stale:
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(wanted[path].encode())
    intervalns.plot(["muon", "you-5"], delta="0.3", output=ROOT / "docs" / "bands.png")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] == ["--check"]))
