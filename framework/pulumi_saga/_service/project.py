"""The Pulumi project around a directory: its backend and, for the command line, its stacks' config."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from pulumi_saga._codec.secrets import mark_secret, one_line
from pulumi_saga._errors import SagaError
from pulumi_saga._service.connections import Settings


def project_file(start: Path) -> Path | None:
    files = (folder / f"Pulumi.{kind}" for folder in (start, *start.parents) for kind in ("yaml", "yml", "json"))
    return next((file for file in files if file.is_file()), None)


def project_settings(file: Path) -> dict[str, Any]:
    import yaml

    settings: dict[str, Any] = yaml.safe_load(file.read_bytes()) or {}
    return settings


def backend_of(start: Path, organization: str) -> str:
    """Tells apart stacks that have the same URNs. A provider is not told the backend, so this looks as the CLI does."""
    file = project_file(start)
    url = os.environ.get("PULUMI_BACKEND_URL") or (file and (project_settings(file).get("backend") or {}).get("url"))
    login = Path(os.environ.get("PULUMI_HOME") or Path.home() / ".pulumi", "credentials.json")
    if not url and login.is_file():
        url = json.loads(login.read_bytes()).get("current")
    parts = urlsplit(url or "https://api.pulumi.com")
    place = (parts.netloc.rpartition("@")[2] + parts.path).rstrip("/")  # no password, no options
    if parts.scheme == "file":
        place = os.path.normpath((file.parent if file else start) / Path(place).expanduser())
    return f"{parts.scheme}://{place} {organization}"


def stack_settings(stack: str | None) -> Settings:
    """The config of a stack, by default the selected one. Empty outside a project."""
    file = project_file(Path.cwd())
    if file is None and stack is None:
        return lambda key: None
    config = json.loads(ask_pulumi("config", "--json", "--show-secrets", stack=stack))
    mark_secret([item.get("value") for item in config.values() if item["secret"]])
    project = project_settings(file).get("name") if file else ""
    return lambda key: config.get(key if ":" in key else f"{project}:{key}", {}).get("value")


def ask_pulumi(*arguments: str, stack: str | None = None) -> str:
    done = run_pulumi(*arguments, *[f"--stack={stack}"] * bool(stack))
    if done.returncode:
        raise SagaError(f"`pulumi {arguments[0]}` failed: {one_line(done.stderr).removeprefix('error: ')}")
    return done.stdout


def run_pulumi(*arguments: str) -> subprocess.CompletedProcess[str]:
    # Reading a stack must not open an account.
    environment = {**os.environ, "PULUMI_SKIP_UPDATE_CHECK": "true", "PULUMI_ENABLE_AUTOMATIC_AGENT_SIGNUP": "false"}
    try:
        return subprocess.run(
            ["pulumi", *arguments, "--non-interactive"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            env=environment,
            timeout=300,
        )
    except FileNotFoundError:
        raise SagaError("`pulumi` is not on PATH. Install it.") from None
    except subprocess.TimeoutExpired:
        raise SagaError(f"`pulumi {arguments[0]}` gave no answer in 5 minutes. Check the network.") from None
