import pytest

from pulumi_saga._ledger.disposal import Circumstances, Fate, fates_of
from pulumi_saga._ledger.record import Record

CLEANUP = Circumstances()
ROLLBACK = Circumstances(rolling_back=True)


def record(id, step="world:Thing", **options):
    return Record(id, id, step, {"name": id}, **options).created(1)


@pytest.mark.parametrize(
    ("options", "circumstances", "own", "of_descendants"),
    [
        ({}, CLEANUP, Fate.DELETED, Fate.GONE_WITH_PARENT),
        ({}, ROLLBACK, Fate.DELETED, Fate.GONE_WITH_PARENT),
        ({"retain": True}, CLEANUP, Fate.RETAINED, Fate.STAYS_WITH_PARENT),
        ({"retain": True}, ROLLBACK, Fate.DELETED, Fate.GONE_WITH_PARENT),
        ({}, Circumstances(still_held={"a"}), Fate.STILL_HELD, Fate.STAYS_WITH_PARENT),
        ({}, Circumstances(still_declared={"a"}), Fate.STILL_DECLARED, Fate.STAYS_WITH_PARENT),
    ],
)
def test_a_parent_decides_for_everything_within_it(options, circumstances, own, of_descendants):
    leaving = [record("c", within="b", retain=True), record("b", within="a"), record("a", **options)]
    assert fates_of(leaving, circumstances) == {"a": own, "b": of_descendants, "c": of_descendants}


@pytest.mark.parametrize("circumstances", [CLEANUP, ROLLBACK])
@pytest.mark.parametrize(
    ("options", "own"),
    [({"adoption_pending": True}, Fate.GIVEN_BACK), ({"step": "random_programs:Permanent"}, Fate.NO_UNDO)],
)
def test_what_we_made_in_a_parent_that_we_cannot_delete_is_deleted_by_itself(options, own, circumstances):
    leaving = [record("a", **options), record("b", within="a")]
    assert fates_of(leaving, circumstances) == {"a": own, "b": Fate.DELETED}


def test_a_child_that_leaves_alone_has_a_fate_of_its_own():
    leaving = [record("b", within="a"), record("c", within="a", retain=True)]
    assert fates_of(leaving, CLEANUP) == {"b": Fate.DELETED, "c": Fate.RETAINED}
