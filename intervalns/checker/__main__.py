"""`python3 -S -m intervalns.checker PATH...`: exit 0 if all are valid, 1 if not, 2 on bad usage."""

import sys
from pathlib import Path

from . import Rejected, find, read, statement, verify


def main(arguments: list[str]) -> int:
    if not arguments or arguments[0] in ("-h", "--help"):
        print("usage: python3 -S -m intervalns.checker FILE_OR_FOLDER...", file=sys.stderr)
        return 2
    status = 0
    try:
        for path in [path for argument in arguments for path in find(Path(argument))]:
            try:
                report = statement(verify(read(path)))
            except Rejected as reason:
                report, status = f"INVALID: {reason} [{reason.code}]", 1
            print(f"{str(path)!a}: {report}", flush=True)
    except OSError as error:
        print(f"error: {error.filename}: {error.strerror}", file=sys.stderr)
        return 2
    except Exception as error:  # status 1 would read as a verdict on the certificate
        print(f"internal fault: {error!r}", file=sys.stderr)
        return 70
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
