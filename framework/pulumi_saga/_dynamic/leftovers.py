"""In the program: warns of interrupted creates that this run has not picked up. No provider is asked about those."""

import asyncio
import contextlib
import os
from pathlib import Path

import pulumi

from pulumi_saga._codec.secrets import printable
from pulumi_saga._dynamic import sdk
from pulumi_saga._dynamic.tidying import tidy_the_rest
from pulumi_saga._errors import SagaError


async def warn_of_leftovers() -> None:
    """For when every resource of the program is done. A preview picks nothing up, so it cannot tell."""
    if pulumi.runtime.is_dry_run() or sdk.is_mocked():
        return
    await asyncio.to_thread(tidy_the_rest)
    with contextlib.suppress(SagaError, OSError):  # a run that needs the journal says what is wrong with it
        for warning in await asyncio.to_thread(_warnings):
            pulumi.warn(printable(warning))


def _warnings() -> list[str]:
    from pulumi_saga._journal.entry import CREATE  # a preview need not load the journal
    from pulumi_saga._journal.journal import Journal

    journal = Journal.configured(pulumi.runtime.get_config)
    creates = [name for name in journal.names() if name.base == CREATE]
    if not creates:
        return []

    from pulumi_saga._dynamic.stored_state import exported_state
    from pulumi_saga._service.stack_entries import StackPlace, opened

    stack = StackPlace(Path.cwd(), pulumi.get_organization(), pulumi.get_project(), pulumi.get_stack())
    full_name = f"{stack.organization}/{stack.project}/{stack.name}"
    own = [(about, entry) for about, entry in opened(journal, creates)[0] if stack.owns(journal, entry.name, about)]
    warnings = [
        f"An interrupted create of {about.urn} may have left objects, and this run has not picked it up. If the "
        f"resource has left the program, `pulumi-saga recover --undo --stack {full_name}` removes them."
        for about, entry in own
        if not entry.replied
    ]
    finished = [(about, entry.name) for about, entry in own if entry.replied]
    if finished and not os.environ.get("PULUMI_SKIP_CHECKPOINTS"):  # with it, state does not show this run yet
        with contextlib.suppress(SagaError):
            state = exported_state(stack.folder, full_name)
            warnings += [
                f"A create of {about.urn} finished, but the state does not show it. "
                f"`pulumi-saga recover --stack {full_name}` says what it made, and what you can do with that."
                for about, name in finished
                if name.revision not in state
            ]
    return warnings
