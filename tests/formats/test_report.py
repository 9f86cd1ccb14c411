"""Pulumi's events keep only the text of a report, so `explain` must go on reading what past releases wrote."""

from pathlib import Path

import pytest

from cloud_events import urn
from pulumi_saga._cli.explain.composites import reported

SAMPLES = [Path(__file__).with_name(f"report-{release}.txt").read_text(encoding="utf-8") for release in (1, 2)]


@pytest.mark.parametrize("sample", SAMPLES, ids=["release 1", "release 2"])
def test_explain_reads_the_sample(sample):
    failure = reported(urn("site"), sample)
    assert (failure.step, failure.cause) == ("c", "environment")
    assert failure.outcome == "The rollback is unfinished. What exists is recorded."
    assert failure.rollback == ["b: FAILED", "a: not undone"]
    assert failure.left == ["a: Thing(name='a') = 1", "b: Thing(name='b') = 2"]


def test_explain_reads_a_cause_in_the_state_as_release_1_worded_it():
    failure = reported(
        urn("site"),
        "Could not delete a: RefusedError: BucketNotEmpty\n\n"
        "The resource is not deleted yet.\n"
        'The fix belongs in the state. Something still uses the object ("BucketNotEmpty").\n'
        "Next: fix the cause, then run the same command again.",
    )
    assert failure.cause == "state"
    assert failure.next.startswith("Remove what uses it")
