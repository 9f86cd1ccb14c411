"""What whole commands ask of a journal in S3."""

import pytest

from s3_stub import S3Stub

pytestmark = pytest.mark.usefixtures("host")


def test_a_command_does_not_list_the_whole_journal_for_each_resource(stack, disk, program, monkeypatch):
    program("\n".join(["from disk import Entries", *(f"Entries('r{n}', values={{'a{n}': '1'}})" for n in range(5))]))
    with S3Stub() as s3:
        prefixes, answer = [], s3._list
        monkeypatch.setattr(s3, "_list", lambda prefix: (prefixes.append(prefix), answer(prefix))[1])
        stack.env |= {"PULUMI_SAGA_JOURNAL": s3.location, "PULUMI_SAGA_JOURNAL_KEY": "dummy key"}
        stack.up()
        assert (len(disk.listing()), s3.objects) == (5, {})
        assert prefixes.count("entries/") <= 2  # the provider's, and the program's at its end

        s3.calls.clear()
        stack.preview("--expect-no-changes")
        assert s3.calls == ["GET /journal"]
