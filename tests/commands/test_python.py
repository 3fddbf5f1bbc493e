"""The Python package as a user gets it: installed by pip, outside the checkout."""

import os
import re
import sys
from pathlib import Path

import pytest
from support import PDATA, ROOT, make, pdata_json, run

pytestmark = pytest.mark.uninstrumented

FIXTURE = ROOT / "tests/fixtures/bpf.data"
TOOLS = Path(os.environ.get("PDATA_PYTHON_TOOLS", ROOT / "build-python"))
COUNT = "import pdata, sys; print(sum(row['samples'] for row in pdata.open(sys.argv[1]).query()))"


def install(python, folder, source, *venv_options, **variables):
    """A new environment that has the package. No index is asked."""
    run(python, "-m", "venv", "--without-pip", *venv_options, folder)
    pip = [python, "-m", "pip", "--python", folder / "bin/python", "install", "--no-index", source]
    run(*pip, cwd=folder, env={**os.environ, "MAKEFLAGS": "", **variables})
    return folder / "bin/python"


def check_alone(python):
    """It works without pyarrow, and says what needs that."""
    samples = pdata_json("report", FIXTURE)["events"][0]["samples"]
    assert run(python, "-c", COUNT, FIXTURE, cwd="/").stdout == f"{samples}\n"
    command = [python.parent / "pdata-dataset", FIXTURE, "-o", python.parent / "dataset"]
    assert "pip install pyarrow" in run(*command, status=1).stderr


def test_pip_builds_a_checkout(tmp_path):
    build = os.path.relpath(Path(PDATA).parent, ROOT)
    check_alone(install(sys.executable, tmp_path, ROOT, BUILD=build))


@pytest.mark.slow
def test_pip_builds_from_a_git_url(tmp_path):
    check_alone(install(sys.executable, tmp_path, f"git+file://{ROOT}"))


@pytest.mark.parametrize("which", ["not slow", pytest.param("slow", marks=pytest.mark.slow)])
def test_the_wheel_with_arrow_libraries(tmp_path, which):
    """Runs tests/python, and passes on why any of those were skipped."""
    if not (TOOLS / "bin/python").exists():
        missing = f"{TOOLS} lacks pyarrow and the rest; `make python-tools` needs micromamba"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(missing)
    make("wheel", f"WHEEL_DIR={tmp_path}")
    (wheel,) = tmp_path.glob("*.whl")
    python = install(TOOLS / "bin/python", tmp_path / "env", wheel, "--system-site-packages")
    words = ["-c", ROOT / "tests/setup.cfg", f"--basetemp={tmp_path}/tests", ROOT / "tests/python"]
    variables = {name: value for name, value in os.environ.items() if "PYTEST" not in name}
    result = run(
        python, "-m", "pytest", "-m", which, *words, cwd=tmp_path, env=variables, status=None
    )
    assert result.returncode == 0, result.stdout[-20000:] + result.stderr[-2000:]
    if skipped := re.findall(r"^SKIPPED .*", result.stdout, re.MULTILINE):
        pytest.skip("the rest of tests/python passed, but\n" + "\n".join(skipped))
