"""The usual requests, each designed once for all the tests."""

from functools import cache

from intervalns import design

designed = cache(design)

TABLE = {"sigma_min": "1e-3", "steps": 5}
FUSED = {**TABLE, "kernel": "fused"}
ROW = {"sigma_min": "0.002", "steps": 5, "constant": True}
