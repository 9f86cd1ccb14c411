"""Lets the entry of an interrupted create follow its resource, through `aliases` and `pulumi stack rename`.

An entry for any other operation needs none of this: it goes by the revision in state.
"""

import hashlib
from collections.abc import Callable, Sequence

from pulumi_saga._errors import JournalError
from pulumi_saga._journal.entry import CREATE, About, Name
from pulumi_saga._journal.journal import Journal, resource_digest, revision_for
from pulumi_saga._journal.survey import TAG_LENGTH
from pulumi_saga._model.context import Level


def stack_of(urn: str) -> str:
    return urn.removeprefix("urn:pulumi:").partition("::")[0]


def in_stack(urn: str, stack: str) -> str:
    return f"urn:pulumi:{stack}::{urn.partition('::')[2]}"


def new_revision(about: About) -> str:
    """It starts alike for a resource in any stack, so that its entries are found without opening all the others."""
    return revision_for(_tag(about.urn, about.backend), resource_digest(about.urn, about.backend))


def interrupted_create(
    journal: Journal,
    about: About,
    aliases: Sequence[str],
    stack_id: Callable[[str], str],
    log: Callable[[Level, str], None],
    *,
    preview: bool,
) -> Name | None:
    """The entry of this resource, under its URN or an earlier one."""
    resources = [resource_digest(urn, about.backend) for urn in (about.urn, *aliases)]
    names = [] if preview and not journal.surveyed(resources) else journal.current(resources)
    creates = [name for name in names if name.base == CREATE]
    for resource in resources:
        if own := next((name for name in creates if name.resource == resource), None):
            return own
    tags = tuple(_tag(urn, about.backend) for urn in (about.urn, *aliases))
    for name in journal.surveyed(tags):
        if name.base != CREATE:
            continue
        try:
            other = journal.entry(name).about
        except JournalError:
            continue  # sealed with another stack's key
        if other is None or stack_id(stack_of(other.urn)):
            continue  # that stack still exists
        if was_renamed(other, about.stack_id, stack_id):
            return name
        if not other.stack_id or not about.stack_id:
            log(
                "warn",
                f"The stack {stack_of(other.urn)} has an interrupted create of this resource. If that is this stack "
                f"under its old name, first run `pulumi-saga journal resume {name} --renamed-stack`.",
            )
    return None


def was_renamed(entry: About, current_id: str, stack_id: Callable[[str], str]) -> bool:
    """Whether the entry's stack is gone, and the current one has its settings file."""
    return bool(entry.stack_id) and entry.stack_id == current_id and not stack_id(stack_of(entry.urn))


def hand_over(journal: Journal, name: Name, to: About) -> None:
    """Make the entry that of another URN. The revision stays, so both names go once state shows it."""
    with journal.lock(name):
        old = journal.entry(name)
        if old.ledger is None:
            return  # another run has finished it meanwhile
        new_name = name._replace(resource=resource_digest(to.urn, to.backend))
        with journal.lock(new_name):
            new = journal.entry(new_name)
            new.follow(to, old.ledger)
            if old.replied:
                new.reply()
            else:
                new.sync()
        old.remove()


def _tag(urn: str, backend: str) -> str:
    return hashlib.sha256(f"{backend}\n{in_stack(urn, '')}".encode()).hexdigest()[:TAG_LENGTH]
