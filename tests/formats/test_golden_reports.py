"""reports.txt holds a report of each kind, so that they can be read together.

After a change to their wording, write it again and read the diff:

    UPDATE_REPORTS=1 .venv/bin/pytest tests/formats/test_golden_reports.py
"""

import os
import re
from pathlib import Path

import pytest

from cloud_events import urn
from estate import estate
from pulumi_saga._cli.explain.composites import reported
from pulumi_saga.testing import OperationError
from report_situations import SITUATIONS
from world import world

GOLDEN = Path(__file__).with_name("reports.txt")


def error_of(situation):
    world.reset()
    estate.reset()
    with pytest.raises(OperationError) as raised:
        situation()
    return raised.value


def stable(report):
    """Frames hold paths and line numbers, and each version of Python draws them in its own way."""
    report = re.sub(r"(?m)(?:^  File .*\n(?:    .*\n)*)+", "  ...\n", report)
    report = re.sub(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d", "TIME", report)
    return re.sub(r"\b[0-9a-f]{32}\b", "KEY", report)


def test_the_reports_are_worded_as_the_golden_file():
    text = "\n".join(f"======== {each.__doc__}\n\n{stable(str(error_of(each)))}\n" for each in SITUATIONS)
    if os.environ.get("UPDATE_REPORTS"):
        GOLDEN.write_text(text, encoding="utf-8")
    assert text == GOLDEN.read_text(encoding="utf-8")


@pytest.mark.parametrize("situation", SITUATIONS)
def test_explain_reads_each_as_the_runner_meant_it(situation):
    error = error_of(situation)
    text, meant = str(error), error._report
    failure = reported(urn("site"), text)
    assert (failure.step, failure.cause) == (meant.failures[0].key, meant.diagnosis.cause)
    assert failure.outcome == error._rendered.result
    assert (len(failure.rollback), len(failure.left)) == (len(meant.rollback), len(meant.existing + meant.doubts))
    for command in re.findall(r"`pulumi-saga .*?`", text):
        assert text.count(command) == failure.next.count(command) == 1
