"""The errors of `subprocess`, raised by anybody's hook."""

import subprocess

import pytest

from pulumi_saga import RefusedError, Secret, Step, mark_secret
from pulumi_saga._service.tracebacks import STDERR_SEARCHED, STDERR_SHOWN, end_of_stderr


class Runs(Step[None]):
    identity = ()
    token: Secret[str] = "dummy-token"
    script: str = "echo first >&2; echo denied for $1 >&2; echo PRINTED | tr A-Z a-z; exit 1"
    text: bool = False
    captures: bool = True
    wraps: bool = False
    timeout: float | None = None

    def do(self, ctx):
        arguments = ["sh", "-c", self.script, "sh", self.token]
        try:
            subprocess.run(arguments, check=True, capture_output=self.captures, text=self.text, timeout=self.timeout)
        except subprocess.SubprocessError as error:
            if self.wraps:
                raise RefusedError("no") from error
            raise

    def undo(self, ctx, result):
        pass


@pytest.mark.parametrize("fields", [{}, {"text": True}, {"wraps": True}])
def test_standard_error_is_shown_and_standard_output_is_not(resource, fields):
    report = resource.fails(a=Runs(**fields))
    assert "Standard error:\n  | first\n  | denied for [secret]\n" in report
    assert "dummy-token" not in report
    assert "printed" not in report


def test_it_is_in_the_first_line_and_decides_the_diagnosis(resource):
    report = resource.fails(a=Runs(script="echo NO SPACE LEFT ON DEVICE | tr A-Z a-z >&2; exit 1"))
    assert report.splitlines()[0].endswith("Standard error: no space left on device")
    assert "ran out of disk" in report


def test_a_timeout_shows_it_too(resource):
    assert "  | stuck" in resource.fails(a=Runs(script="echo stuck >&2; exec sleep 600", timeout=2, text=True))


def test_nothing_is_added_when_it_was_not_captured(resource):
    assert "Standard error" not in resource.fails(a=Runs(captures=False))


@pytest.mark.parametrize("limit", [STDERR_SHOWN, STDERR_SEARCHED])
@pytest.mark.parametrize("separator", ["", "\n"])
def test_no_cut_shows_part_of_a_secret(limit, separator):
    secret = mark_secret("Z" + "QZ" * 500 + "J")
    for padding in 0, 1, 500:
        shown = end_of_stderr((secret + separator) * (limit // 1000 + 2) + "." * padding)
        assert 0 < len(shown) <= STDERR_SHOWN
        assert not set("QZJ") & set(shown)
