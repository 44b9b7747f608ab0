"""The entry point, for `intervalns` and for `python -m intervalns`."""

import gc
import sys


def main() -> None:
    """Ctrl-C gives no traceback, even while the command line is still being imported."""
    gc.set_threshold(50_000)  # importing makes many objects, and next to no garbage
    try:
        from intervalns import cli

        cli.main()
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        sys.exit(130)


if __name__ == "__main__":
    main()
