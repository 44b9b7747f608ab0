"""Certificates as Lean 4 theorems.

A theorem is a statement, and the hints on which Lean's kernel runs a checker that is proved sound.
Only the statement and NewtonSchulz/Definitions have to be right: Lean judges the rest. kinds/ words
each kind of certificate, and layout.py makes a file or a Lake package of the results.
"""
