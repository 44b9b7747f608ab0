import textwrap

import pytest

from intervalns.model.errors import InputError
from intervalns.sources.tables import read_file


@pytest.fixture
def read(tmp_path, monkeypatch):
    """Write a file and read its table: `read("train.py:NAME", text)`."""
    monkeypatch.chdir(tmp_path)

    def written(spec, text):
        path, _, name = spec.partition(":")
        data = text if isinstance(text, bytes) else textwrap.dedent(text).lstrip("\n").encode()
        (tmp_path / path).write_bytes(data)
        return read_file(path, name or None, None).table

    return written


@pytest.fixture
def refusal(read):
    """The message with which a file is refused."""

    def message(spec, text):
        with pytest.raises(InputError) as caught:
            read(spec, text)
        return str(caught.value)

    return message
