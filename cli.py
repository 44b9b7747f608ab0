"""Runs the command line from a clone: `python cli.py --help`."""

import sys

from intervalns.__main__ import main

if __name__ == "__main__":
    try:
        main()
    except ModuleNotFoundError as error:  # a traceback would exit with 1, which means "refuted"
        print(f"error: {error}. Install the dependencies with: pip install .", file=sys.stderr)
        sys.exit(2)
