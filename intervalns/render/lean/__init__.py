"""A certificate as one self-contained Lean 4 file.

The file is a statement, a fixed checker proved sound (prelude.lean), and the hints on which
Lean's kernel runs that checker. Only the statement has to be right: Lean judges the rest.
"""
