import itertools

import pytest
from auditor.scripts import source


@pytest.fixture
def script(tmp_path):
    """Write an iteration to a new file: `script(norm="pass")`, or `script(text)`."""
    numbers = itertools.count()

    def write(text=None, **parts):
        path = tmp_path / f"train{next(numbers)}.py"
        path.write_text(text or source(**parts))
        return path

    return write
