import textwrap
from pathlib import Path

import pytest

import disk as disk_module


@pytest.fixture
def disk(stack):
    stack.copy(Path(disk_module.__file__))
    stack.env["DISK_ROOT"] = str(stack.root / "disk")
    return disk_module.Disk(stack.root / "disk")


@pytest.fixture
def program(stack, disk):
    """Writes `__main__.py`: some code, or one resource `r` with these values."""

    def write(code="", **values):
        code = textwrap.dedent(code) or (f"Entries('r', values={values!r})" if values else "")
        stack.write(
            "__main__.py", f"import pulumi\nfrom pulumi import ResourceOptions as Options\nfrom disk import *\n{code}"
        )

    return write
