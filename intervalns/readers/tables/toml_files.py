"""TOML, with its floats kept as digits."""

import re
import tomllib

from intervalns.model.errors import InputError
from intervalns.readers.tables.budget import MAX_DEPTH, Budget
from intervalns.readers.tables.documents import digits, surveyed
from intervalns.readers.tables.survey import Survey

_WORD = r"""(?:"[^"\n]*+"|'[^'\n]*+'|[\w-]++)"""
_KEYS = re.compile(rf"#.*|(?P<key>{_WORD})(?=[ \t]*+[=.\]])|{_WORD}")
_DOTTED = re.compile(rf"{_WORD}(?:[ \t]*+\.[ \t]*+{_WORD})*+")


def read(text: str) -> Survey:
    # tomllib takes quadratic time and memory over the parts of one dotted key.
    budget = Budget()
    budget.spend(2 * text.count("["))
    for match in _DOTTED.finditer(text):
        budget.spend(4 * (1 + match[0].count(".")))
        if len(re.findall(_WORD, match[0])) > MAX_DEPTH:
            raise InputError(f"a key is nested past the limit of {MAX_DEPTH} levels")
    try:
        document = tomllib.loads(text, parse_float=digits)
    except ValueError as error:
        raise InputError(f"it is not valid TOML: {error}") from None
    return surveyed(document, text, _KEYS)
