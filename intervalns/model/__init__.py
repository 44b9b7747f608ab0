"""Exact numbers, schedules, kernels and claims: the frozen values that everything passes around."""
