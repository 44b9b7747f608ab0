"""Where the commands write."""

import os
import sys
from collections.abc import Iterable, Mapping
from typing import Any

from intervalns.gate import save
from intervalns.model.claims import Certificate
from intervalns.model.errors import InputError
from intervalns.model.files import write_whole


def refuse_overwrite(output: str | None, inputs: Iterable[Any]) -> None:
    """An output file must not be one of the files that the command reads."""
    if output is None or not os.path.isfile(output):
        return
    for name in filter(None, inputs):
        for path in (name, name.rpartition(":")[0]):
            if os.path.exists(path) and os.path.samefile(path, output):
                raise InputError(f"-o {output} would overwrite the file being read")


def keep_one(
    certificate: Certificate | None, output: str | None, schedule: str | None, as_json: bool
) -> str | None:
    """Write a certificate to a file or to stdout. Returns the file's path."""
    if as_json and output == "-":
        raise InputError("--json and -o - both need stdout: give only one")
    if certificate is None or output is None:
        return None
    if output == "-":
        sys.stdout.write(certificate.text)
        return None
    refuse_overwrite(output, [schedule])
    write_whole(output, certificate.text.encode())
    return output


def keep(
    certificates: Mapping[str, Certificate | None], output: str | None, inputs: Iterable[Any]
) -> list[str]:
    """Write several certificates, if asked to. Returns their paths."""
    refuse_overwrite(output, inputs)
    return save(certificates, output)
