"""The steps need nothing of AWS. Each test runs in a process in which boto3 cannot be imported."""

import subprocess
import sys
import textwrap

from tools.stack import REPOSITORY

PRELUDE = """
import sys

sys.modules["boto3"] = sys.modules["botocore"] = None

from pulumi_saga.testing import Harness, OperationError
"""


def run(github, code):
    script = f"{PRELUDE}\nconfig = {github.config!r}\n{textwrap.dedent(code)}"
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=REPOSITORY / "tests/support", capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_composite_of_githubs_steps_runs(github):
    code = """
        from github_composites import Variable

        Harness(Variable, config=config).up(repository="acme/site", name="REGION")
        assert "pulumi_saga_aws" not in sys.modules
    """
    run(github, code)
    assert github["acme/site"].variables == {"REGION": "north"}


def test_a_composite_that_needs_aws_says_what_to_install(github):
    code = """
        from pulumi_saga_github import Webhook

        try:
            Harness(Webhook, config=config).up(repository="acme/site", url="https://example.com", secret_name="hook")
        except OperationError as error:
            print(error)
    """
    report = run(github, code)
    assert "boto3 is not installed. Install pulumi-saga[aws]." in report
    assert "The fix belongs in the environment" in report
    assert github.writes == []


def test_another_missing_package_is_named_with_its_extra(github):
    code = """
        sys.modules["httpx"] = sys.modules["psycopg"] = None
        from github_composites import Variable

        try:
            Harness(Variable, config=config).up(repository="acme/site", name="REGION")
        except OperationError as error:
            print(error)
        try:
            import pulumi_saga_postgres
        except ImportError as error:
            print(*error.__notes__)
    """
    printed = run(github, code)
    assert "httpx is missing. It comes with pulumi-saga's extra fastly, github or rest." in printed
    assert "Install pulumi-saga[postgres]." in printed
