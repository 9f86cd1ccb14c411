"""Past releases, taken from the repository's history and installed for the tests in `tests/releases`."""

import hashlib
import shutil
import subprocess
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from tools.stack import REPOSITORY

# The commit of each release. Add a line for a new one, and never remove one.
RELEASES = {
    "release-1": "9b672aba9c3fded35ef8a0f3294a30d5a01cfae5",
}


@dataclass(frozen=True)
class Release:
    folder: Path

    @property
    def source(self) -> Path:
        return self.folder / "source"

    @property
    def python(self) -> Path:
        return self.folder / "venv" / "bin" / "python"


def in_history(commit: str) -> bool:
    if not shutil.which("git"):
        return False
    return subprocess.run(["git", "cat-file", "-e", commit], cwd=REPOSITORY, capture_output=True).returncode == 0


def examples_of(commit: str) -> list[str]:
    return _run("git", "ls-tree", "-d", "--name-only", f"{commit}:examples").splitlines()


def install(commit: str, cache: Path) -> Release:
    """Install a release into `cache`, unless it is there already. Several processes may call this at once."""
    libraries = sysconfig.get_path("purelib")
    # An environment holds absolute paths, so it is of no use once it or what it borrows has moved.
    place = hashlib.sha256(f"{cache} {libraries}".encode()).hexdigest()[:8]
    release = Release(cache / f"{commit}-{place}")
    ready = release.folder / "ready"
    with FileLock(cache / "install.lock"):
        if not ready.exists():
            shutil.rmtree(release.folder, ignore_errors=True)
            _unpack(commit, release)
            _make_environment(release, libraries)
            ready.touch()
    return release


def _unpack(commit: str, release: Release) -> None:
    release.folder.mkdir()
    archive = release.folder / "source.zip"
    _run("git", "archive", "--output", archive, commit)
    shutil.unpack_archive(archive, release.source)


def _make_environment(release: Release, libraries: str) -> None:
    _run(sys.executable, "-m", "venv", "--without-pip", release.folder / "venv")
    site = _run(release.python, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))")
    # Python reads no .pth file in a borrowed folder, which leaves out the editable install of today's code.
    Path(site, "borrowed.pth").write_text(libraries)
    offline = ("--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed")
    _run(release.python, "-m", "pip", "install", *offline, release.source)


def _run(*command: str | Path) -> str:
    done = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{command} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout.strip()
