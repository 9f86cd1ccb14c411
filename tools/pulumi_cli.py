"""Finds the Pulumi CLI for the tests, the demo and the benchmarks, or puts one in the user's cache."""

import functools
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import platformdirs
from filelock import FileLock
from pulumi.automation import PulumiCommand
from semver import VersionInfo

VERSION = "3.277.0"
PACKAGE = "github.com/pulumi/pulumi/pkg/v3/cmd/pulumi"


@functools.cache
def pulumi_cli() -> Path:
    if found := shutil.which("pulumi"):
        return Path(found)
    cache = platformdirs.user_cache_path("pulumi-saga", ensure_exists=True)
    root = cache / f"pulumi-{VERSION}"
    binary = root / "bin" / "pulumi"
    with FileLock(cache / "install.lock"):
        if not binary.exists() and shutil.which("go"):
            _build(binary)
        elif not binary.exists():
            print(f"Downloading Pulumi {VERSION} into {root}.", file=sys.stderr)
            PulumiCommand.install(root=str(root), version=VersionInfo.parse(VERSION))
        if not binary.with_name("pulumi-language-go").exists():  # a release brings every language host
            _add_python_plugins(binary.parent)
    return binary


def _add_python_plugins(folder: Path) -> None:
    for name, text in {
        "pulumi-language-python": Path(__file__).with_name("language_host.py").read_text(),
        "pulumi-resource-pulumi-python": '#!/bin/sh\nexec python3 -u -m pulumi.dynamic "$@"\n',
    }.items():
        script = folder / name
        if not script.exists() or script.read_text() != text:
            script.write_text(text)
            script.chmod(0o755)


def _build(binary: Path) -> None:
    print(f"Building Pulumi {VERSION} into {binary.parent}, once. It takes about 7 minutes.", file=sys.stderr)
    binary.parent.mkdir(parents=True, exist_ok=True)
    stamp = f"-s -w -X github.com/pulumi/pulumi/sdk/v3/go/common/version.Version=v{VERSION}"
    partial = binary.with_suffix(".partial")
    # `go install` refuses modules with replace directives, hence the scratch module.
    with tempfile.TemporaryDirectory() as module:
        for command in (
            ["mod", "init", "tools"],
            ["get", "-tool", f"{PACKAGE}@v{VERSION}"],
            ["build", "-gcflags=all=-dwarf=false", "-ldflags", stamp, "-o", str(partial), PACKAGE],
        ):
            environment = {**os.environ, "GOGC": "400", "CGO_ENABLED": "0"}
            done = subprocess.run(["go", *command], cwd=module, env=environment, capture_output=True, text=True)
            if done.returncode:
                sys.exit(f"{done.stderr}\n`go {command[0]}` failed. Update Go, or put `pulumi` on PATH.")
    partial.rename(binary)


if __name__ == "__main__":
    print(f"Using {pulumi_cli()}")
