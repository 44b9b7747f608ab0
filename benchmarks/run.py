"""docs/speed.md's tables: `python benchmarks/run.py [one] [many] [features] [slowest] [optimizer]`.

Needs intervalns[plot] installed beside this Python, and Debian's sollya, gappa, coq,
libcoq-interval and time; and torch. Only ratios within one run carry over to another machine.
"""

import contextlib
import sys
import tempfile

from features import every_feature
from optimizer import large_optimizer
from peers import many_claims, one_claim
from workload import slowest

PARTS = {
    "one": one_claim,
    "many": many_claims,
    "features": every_feature,
    "slowest": slowest,
    "optimizer": large_optimizer,
}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for part in sys.argv[1:] or PARTS:
            PARTS[part]()
