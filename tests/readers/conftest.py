import textwrap

import pytest

from intervalns.model.errors import InputError
from intervalns.readers.tables import read_file


@pytest.fixture
def find(tmp_path, monkeypatch):
    """Write a file and read it: `find("train.py:NAME", text, steps=3)`."""
    monkeypatch.chdir(tmp_path)

    def written(spec, text, steps=None, callers=False):
        path, _, name = spec.partition(":")
        data = text if isinstance(text, bytes) else textwrap.dedent(text).lstrip("\n").encode()
        (tmp_path / path).write_bytes(data)
        return read_file(path, name or None, steps, callers)

    return written


@pytest.fixture
def read(find):
    """The table of a file that has no iteration."""

    def table(spec, text):
        found = find(spec, text)
        assert not found.codes
        return found.table

    return table


@pytest.fixture
def refusal(read):
    """The message with which a file is refused."""

    def message(spec, text):
        with pytest.raises(InputError) as caught:
            read(spec, text)
        return str(caught.value)

    return message
