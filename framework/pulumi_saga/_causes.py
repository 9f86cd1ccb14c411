"""The causes and remedies that the errors of the library and of the shipped providers carry."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

Place = Literal["program", "state", "environment", "unknown"]


class Cause(NamedTuple):
    place: Place
    """Where the fix belongs."""
    meaning: str
    remedy: str
    vague: bool = False
    """Whether an error further down the chain may say more, and is then believed first."""


class Diagnosis(NamedTuple):
    """The cause that was found for one failure."""

    cause: Place
    evidence: str
    next: str
    """What to do. `<urn>` stands for the failing resource."""


class WayOut(NamedTuple):
    """A `pulumi-saga state` command. The report adds the resource and the stack."""

    when: str
    """The start of the sentence."""
    command: str
    names: Sequence[str]
    options: Sequence[str] = ()


# The framework.

BAD_PROGRAM = Cause(
    "program",
    "A definition, an argument or a setting is wrong",
    "Do as the message says, then run `pulumi up`.",
    vague=True,
)
PULUMI_CALL = Cause(
    "program",
    "Pulumi functions and resources work only in the program",
    "Call it in the program and pass the result as an argument, then run `pulumi up`.",
)
CONFLICT = Cause(
    "state",
    "The object exists, and this resource did not make it",
    "Do as the message says, then run `pulumi up`.",
)
OUTCOME_UNKNOWN = Cause(
    "state",
    "A step may have made its object, and cannot tell",
    "Look for the object, and remove it if it is there, then run `pulumi up`.",
    vague=True,
)
PROTECTED = Cause(
    "program",
    "The change would delete something that is protected",
    "Take the change back, or lift the protection in a `pulumi up` of its own.",
)
LOST_IN_CLEANUP = Cause(
    "program",
    "Two steps stood for one object, and the old one's removal deleted it",
    "Run `pulumi up` to make it again, and restore its data. Give the step `locate`, so that this cannot recur.",
)
OTHER_REMOTE = Cause(
    "environment",
    "A connection does not lead to the remote that the objects are on",
    "Put the connection's settings back. If it is the same remote, say so with `pulumi-saga state rebind`. If the old "
    "one is gone for good, stop tracking its objects with `pulumi-saga state forget`.",
)
OUT_OF_TIME = Cause(
    "unknown",
    "Time ran out before the change was ready",
    "The reason is in the service's own events: its console page, CloudTrail or the activity log.",
    vague=True,
)
CANCELLED = Cause(
    "environment",
    "The run was cancelled",
    "Run the same command again when you are ready.",
)
BAD_LEDGER = Cause(
    "state",
    "The resource's record of its steps cannot be used",
    "Keep a copy with `pulumi stack export --file backup.json`, then do as the message says.",
)
BAD_JOURNAL = Cause(
    "environment",
    "The journal cannot be used",
    "Check the journal's place and key: `pulumi-saga journal list` tests both.",
)
UNSAVED_WORK = Cause(
    "state",
    "The journal holds work that the state does not show",
    "See it with `pulumi-saga journal list`. `pulumi-saga recover` makes the stack ready to carry on, and "
    "`pulumi-saga recover --undo` removes what an interrupted create left.",
)
ANOTHER_RUN = Cause(
    "state",
    "Another run has the resource",
    "Wait until that run ends or, if it was killed, run `pulumi-saga recover`. Then run `pulumi up`.",
)

# The shipped providers.

CHANGED_OUTSIDE = Cause(
    "state",
    "The object was changed outside Pulumi",
    "Run `pulumi refresh`, then `pulumi up`.",
)
OTHER_ACCOUNT = Cause(
    "environment",
    "The credentials are for another account or other objects",
    "Use the credentials that this resource belongs to, then run `pulumi up`.",
)
DELETE_NOT_ALLOWED = Cause(
    "program",
    "The state does not allow this delete",
    "Set it and run `pulumi up` first: a delete goes by the arguments in the state, not those in the program.",
)
ARGUMENT_NEEDED = Cause(
    "program",
    "An argument must be set or changed for this",
    "Do that as the message says, then run `pulumi up`.",
)
NAME_HELD_BY_DELETED_SECRET = Cause(
    "state",
    "A deleted secret still holds the name",
    "Choose another name, or free this one as the message says, then run `pulumi up`.",
)
GITHUB_NOT_FOUND = Cause(
    "unknown",
    "GitHub answers alike for a wrong name and for a token with no access",
    "Check the spelling of the repository and the environment. If it is right, give the token access to them.",
)
PATH_NOT_FOUND = Cause(
    "unknown",
    "The API has nothing at that path, or hides it from these credentials",
    "Check the connection's url and the step's path. If they are right, the object or its parent is gone: "
    "run `pulumi refresh`.",
)
SMOKE_TEST_FAILED = Cause(
    "unknown",
    "The change went live, and the site did not answer as expected",
    "The reason is in the site's reply, and in the logs of the service and its origin.",
)
MISSING_CONFIG = Cause(
    "program",
    "A config value is missing or has the wrong type",
    "Set it with `pulumi config set KEY VALUE`, then run `pulumi preview`.",
)
RATE_LIMITED = Cause(
    "environment",
    "A quota or a rate limit was reached",
    "Wait, free some capacity or ask for a higher limit, then run `pulumi up`.",
)
OBJECT_GONE = Cause(
    "state",
    "The state lists an object that is gone",
    "Run `pulumi refresh`, then `pulumi up`. If the state still lists it, `pulumi state delete <urn>`.",
)
NAMES_NOTHING = Cause(
    "program",
    "An argument names something that does not exist",
    "Correct the name, or make that first. If it is this stack's and was deleted, run `pulumi refresh`.",
)
