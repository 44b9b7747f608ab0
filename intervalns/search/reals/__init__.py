"""Bands and convergence in exact real arithmetic, with or without a budget of error."""
