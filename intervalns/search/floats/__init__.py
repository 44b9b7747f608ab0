"""Bands in floating point. It does without numpy, which takes longer to load than a claim."""
