"""`export`: certificates as Lean 4 theorems, in one file or in a Lake package."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from intervalns import checker
from intervalns.model.claims import Certificate
from intervalns.model.errors import InputError
from intervalns.model.files import PathLike, reading, signed, write_outputs
from intervalns.readers.certificates import InvalidCertificate, verified
from intervalns.render.lean import layout
from intervalns.render.lean.kinds import theorem_of
from intervalns.render.lean.theorem import Theorem

Certificates = Iterable[PathLike] | Mapping[str, PathLike | Certificate]


def export(certificate: PathLike | Certificate, output: PathLike | None = None) -> str:
    """The Lean source of a certificate's theorem. It is written if `output` names a file.

    Raises `InvalidCertificate` if the certificate is not valid, and `InputError` if it is past
    the size limits.
    """
    source = layout.single_file(theorem_of(verified(certificate)))
    if output is not None:
        write_outputs({os.fspath(output): source.encode()}, [certificate])
    return source


def export_package(certificates: PathLike | Certificates, output: PathLike) -> dict[str, str]:
    """Write a Lake package with a module for each certificate. Returns each module's theorem.

    Give files and folders, or a mapping from names to certificates. The folder `output` keeps its
    lakefile and your own files. It raises as `export` does, and then writes nothing.
    """
    theorems: dict[str, Theorem] = {}
    taken: dict[str, str] = {}
    for name, label, certificate in _named(certificates):
        module = layout.module_name(name)
        if module.lower() in taken:  # some file systems ignore case
            both = f"{taken[module.lower()]} and {label}"
            raise InputError(f"{both} would both be the module {module}: rename one")
        taken[module.lower()] = label
        try:
            theorems[module] = theorem_of(verified(certificate))
        except InvalidCertificate as reason:
            raise InvalidCertificate(reason.code, f"{reason.detail} in {label}".strip()) from None
        except InputError as error:
            raise InputError(f"{label}: {error}") from None
    if not theorems:
        raise InputError("there is no certificate to export")
    texts = {name: signed(text) for name, text in layout.package(theorems).items()}
    if not any(Path(output, f"lakefile.{kind}").exists() for kind in ("toml", "lean")):
        texts["lakefile.toml"] = layout.LAKEFILE
    write_outputs({os.path.join(output, name): text.encode() for name, text in texts.items()})
    return {f"{layout.ROOT}.{name}": theorem.title for name, theorem in theorems.items()}


def _named(given: PathLike | Certificates) -> Iterator[tuple[str, str, PathLike | Certificate]]:
    """Each certificate, after its name and what messages call it."""
    if isinstance(given, Mapping):
        yield from ((name, name, certificate) for name, certificate in given.items())
        return
    for path in map(Path, [given] if isinstance(given, str | os.PathLike) else given):
        with reading():
            found = checker.find(path)
        for file in found:
            name = file.relative_to(path if path.is_dir() else path.parent).with_suffix("")
            yield str(name), str(file), file
