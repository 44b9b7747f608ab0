"""Where the commands write."""

import sys
from collections.abc import Sequence

from intervalns.model.claims import Certificate
from intervalns.model.errors import InputError
from intervalns.model.files import refuse_overwrite, write_whole


def keep_one(
    certificate: Certificate | None, output: str | None, inputs: Sequence[object], as_json: bool
) -> str | None:
    """Write a certificate to a file or to stdout. Returns the file's path."""
    if as_json and output == "-":
        raise InputError("--json and -o - both need stdout: give only one")
    if certificate is None or output is None:
        return None
    if output == "-":
        sys.stdout.write(certificate.text)
        return None
    refuse_overwrite(output, inputs)
    write_whole(output, certificate.text.encode())
    return output
