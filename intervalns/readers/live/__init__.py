"""A user's own callable, which is run because they asked: docs/running.md describes it.

A framework is imported here only after the user's code has imported it.
"""
