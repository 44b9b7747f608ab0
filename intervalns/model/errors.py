"""The ways in which a question goes unanswered."""


class IntervalnsError(Exception):
    """The base of every exception that intervalns raises on purpose."""


class InputError(IntervalnsError, ValueError):
    """The request is malformed or past a stated limit. The message names the cause."""


class Undecided(IntervalnsError):
    """There is no verdict: a search reached a limit, or code could not be read. It says which."""
