"""Asks the Pulumi CLI about a stack."""

import json
import os
import subprocess
from pathlib import Path

from pulumi_saga._codec.secrets import mark_secret, one_line
from pulumi_saga._errors import SagaError
from pulumi_saga._model.context import Settings
from pulumi_saga._service.project import project_file, project_settings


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
    if stack:
        arguments += (f"--stack={stack}",)
    done = run_pulumi(*arguments)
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
