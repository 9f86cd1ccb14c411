"""Explains from what a self-managed backend keeps, which is no events: its history and its state."""

from pulumi_saga._explain import backend, failures
from pulumi_saga._explain.answer import ExplainError, Explanation, Failure, Operation
from pulumi_saga._explain.records import Export, History, State

_OPS = {"creating": "create", "updating": "update", "deleting": "delete", "reading": "read", "importing": "import"}


def state(stack: str) -> State:
    return backend.read(Export, "stack", "export", f"--stack={stack}").deployment


def explain(stack: str, state: State) -> Explanation:
    history = backend.read(list[History], "stack", "history", "--json", "--page-size=1", f"--stack={stack}")
    operation = _operation(stack, history[0] if history else None, state)
    if operation.result == "succeeded":
        for pending in state.pending:
            operation.notes.append(
                f"An earlier run was interrupted while {pending.type} {pending.resource.urn}. "
                "`pulumi refresh` settles that."
            )
        operation.notes.append(
            f"This backend records no previews, nor a run that stops before its first change. {failures.CAPTURE}"
        )
        return Explanation(operation, [])
    found = _in_state(state)
    if not found:
        evidence = "A self-managed backend keeps no events, and the state names no resource."
        found = [failures.failure(None, "The error's text was not recorded.", "unknown", evidence, failures.CAPTURE)]
    else:
        operation.notes.append(
            f"This backend keeps no events, so other errors of this run were not recorded. {failures.CAPTURE}"
        )
    return Explanation(operation, found)


def _operation(stack: str, last: History | None, state: State) -> Operation:
    saved = state.manifest.time
    # A killed run writes no history, so it shows only as state saved after the last entry. History has whole seconds.
    if state.pending and not (last and last.end_time and saved and saved.replace(microsecond=0) <= last.end_time):
        return Operation(stack, result="interrupted", started=saved)
    if last is None:
        raise ExplainError(f"{stack} has no history, and this backend records no previews.\n{failures.CAPTURE}")
    operation = Operation(stack, kind=last.kind, result=last.result, started=last.start_time)
    if counts := [f"{count} to {op}" for op, count in last.resource_changes.items() if op != "same"]:
        operation.notes.append(f"Its changes: {', '.join(counts)}.")
    return operation


def _in_state(state: State) -> list[Failure]:
    found = []
    for pending in state.pending:
        op = _OPS.get(pending.type, pending.type)
        found.append(failures.interrupted(pending.resource.urn, op))
        found[-1].op = op
    for resource in state.resources:
        if resource.init_errors:
            found.append(failures.logged(resource.urn, "\n".join(resource.init_errors)))
    return found
