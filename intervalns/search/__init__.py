"""The searches. None is trusted: whatever they find goes through the checker.

A module named `uncertified_...` is the exception: no certificate covers its result.
"""
