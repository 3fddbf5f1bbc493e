import os

import pytest
from host import spare_the_kernel

pytest.register_assert_rewrite("support")
# These need another Python. commands/test_python.py runs them.
collect_ignore = ["python"]
spare_the_kernel()


@pytest.fixture(scope="session", autouse=True)
def private_home(tmp_path_factory):
    """Keep perf's cache of binaries, which pdata also searches, out of the user's home."""
    os.environ.setdefault("RUSTUP_HOME", os.path.expanduser("~/.rustup"))
    os.environ["HOME"] = str(tmp_path_factory.mktemp("home"))
    os.environ.pop("DEBUGINFOD_URLS", None)
