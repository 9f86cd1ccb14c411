"""The package as users get it, and as other Pythons and SDKs run it."""

import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest

from servers import need
from tools.second_python import second_python
from tools.stack import REPOSITORY

PACKAGES = [f"pulumi_saga{suffix}" for suffix in ("", "_aws", "_fastly", "_github", "_rest")]


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def environment(folder):
    """A new virtual environment that borrows this one's libraries, but not its editable install of the project."""
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    python = folder / "bin" / "python"
    site = run(python, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))")
    Path(site, "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return python


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_outside_the_checkout_a_composite_deploys(stack, tmp_path, source):
    python = environment(tmp_path / "venv")
    if source == "wheel":
        run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=REPOSITORY)
        (target,) = tmp_path.glob("*.whl")
        shipped = {*(f"{package}/py.typed" for package in PACKAGES), "pulumi_saga/pulumi-plugin.json"}
        assert shipped <= set(zipfile.ZipFile(target).namelist())
    else:
        need((REPOSITORY / ".git").exists(), "needs a git checkout")
        target = f"git+{REPOSITORY.as_uri()}"
    run(python, "-m", "pip", "install", "--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed", target)
    assert run(python, "-c", "import pulumi_saga; print(pulumi_saga.__file__)", cwd=tmp_path).startswith(str(tmp_path))
    stack.use_python(str(python))
    stack.copy(REPOSITORY / "examples/hello/__main__.py")
    stack.copy(REPOSITORY / "examples/hello/site_folder.py")
    stack.up()
    assert (stack.project / "hello/index.html").read_text() == "Hello"


def test_state_made_on_one_python_is_destroyed_on_another(stack, disk, program):
    version = "3.11" if sys.version_info >= (3, 13) else "3.13"
    python = second_python(version)
    need(python.exists(), f"needs Python {version}: `make second-python OTHER=python{version}`")
    program(a="1", b="1")
    stack.up()
    stack.use_python(str(python))
    stack.env["PYTHONPATH"] = str(REPOSITORY / "framework")
    assert version in stack.run("python3", "--version").output
    stack.preview("--expect-no-changes")
    stack.destroy()
    assert disk.listing() == []


def test_a_class_that_cannot_be_imported_stops_the_run_before_any_change(stack, disk, program):
    program(a="1")
    stack.up()
    (stack.project / "disk.py").unlink()
    shutil.rmtree(stack.project / "__pycache__", ignore_errors=True)
    output = stack.destroy(ok=False).output
    assert "The class disk:Entry cannot be imported by" in output
    assert str(Path(sys.executable).parent) in output
    assert disk.listing() == ["a=1"]


def test_without_the_sdks_internals_it_warns_once_and_the_journal_covers(stack, disk, program):
    changed_sdk = """
from pulumi_saga._dynamic import sdk
sdk._locals_with = lambda *names: {}
sdk._widen_pool.cache_clear()
"""
    # The host imports this module when it first checks a resource.
    stack.write("disk.py", (stack.project / "disk.py").read_text() + changed_sdk)
    program(a="1", b="1", c="1")
    disk.fail("before do c", "refuse")
    disk.fail("before undo b", "refuse")
    run = stack.up(ok=False)
    warnings = [warning["message"] for warning in run.diagnostics("warning")]
    assert len(warnings) == len(set(warnings)) == 2
    assert "Could not create c" in run.output
    assert (stack.resources(), disk.listing()) == ([], ["a=1", "b=1"])
    stack.up()
    assert disk.listing() == ["a=1", "b=1", "c=1"]
