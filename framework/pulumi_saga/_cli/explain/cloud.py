"""Finds an operation in Pulumi Cloud and reads its events, through `pulumi api`."""

from collections.abc import Iterator
from typing import TypeVar
from urllib.parse import quote, urlencode, urlsplit

from pulumi_saga._cli.explain import backend
from pulumi_saga._cli.explain.answer import ExplainError, Explanation, Operation
from pulumi_saga._cli.explain.backend import NotInCloudError, StackName
from pulumi_saga._cli.explain.events import Run
from pulumi_saga._cli.explain.records import Deployment, EventPage, Export, Update, UpdatePage
from pulumi_saga._cli.explain.target import Target

T = TypeVar("T")

PAGE_SIZE = 100
MAX_UPDATES = 1_000
MAX_PREVIEWED_VERSIONS = 10
MAX_EVENT_PAGES = 10_000


def operation_of(update: Update, stack: str | None) -> Operation:
    return Operation(
        stack,
        version=None if update.is_preview else update.version,
        id=update.id,
        kind=_kind_in_words(update.info.kind),
        result=update.info.result,
        user=update.requested_by.github_login or None,
        started=update.info.start_time,
    )


def _kind_in_words(kind: str) -> str:
    """Pulumi Cloud puts a P before the kind of operation that was previewed."""
    if kind == "Pupdate":
        return "preview"
    if kind.startswith("P"):
        return f"{kind.removeprefix('P')} preview"
    return kind


class Cloud:
    def __init__(self, login: backend.Login, stack: StackName) -> None:
        self._login = login
        self._stack = stack

    def explain(self, target: Target) -> Explanation:
        console = urlsplit(self._login.url).netloc.lower()
        if target.console and console and target.console != console:
            raise ExplainError(
                f"The URL is on {target.console}, and Pulumi is logged in to {console}. Use `pulumi login`."
            )
        update, notes = self._find(target)
        operation = operation_of(update, str(self._stack))
        operation.notes += notes
        if operation.result == "succeeded":
            return Explanation(operation, [])
        run = Run()
        for page in self._event_pages(update, operation.notes):
            for event in page.events:
                run.add(event)
        return run.explain(operation)

    def state(self, version: int | None) -> Deployment:
        return self._get(Export, "export" if version is None else f"export/{version}").deployment

    def _find(self, target: Target) -> tuple[Update, list[str]]:
        try:
            if target.preview:
                return self._get(Update, f"previews/{target.preview}"), []
            if target.version is not None:
                return self._get(Update, f"updates/{target.version}"), []
            return self._most_recent()
        except NotInCloudError:
            what = ""
            if target.preview:
                what = f"preview {target.preview} of "
            elif target.version is not None:
                what = f"update {target.version} of "
            raise ExplainError(
                f"Pulumi Cloud has no {what}stack {self._stack} that {self._login.user} can see (404). "
                "`pulumi stack ls --all` lists the stacks, and `pulumi stack history` a stack's updates."
            ) from None

    def _most_recent(self) -> tuple[Update, list[str]]:
        user = self._login.user
        updates = []
        for update in self._updates():
            updates.append(update)
            if update.requested_by.github_login == user:
                break
        # Previews are not in the history: each is filed under a version.
        candidates = updates[-1:]
        candidates += self._previews("latest")
        for update in updates[1:MAX_PREVIEWED_VERSIONS]:
            candidates += self._previews(str(update.version))
        mine = [update for update in candidates if update.requested_by.github_login == user]
        if not mine:
            message = f"{user} has no recent operation on {self._stack}."
            if updates:
                message += f" Its latest is {_summary(updates[0])}: `pulumi-saga explain {updates[0].version}`."
            raise ExplainError(message)
        # `up` previews first, often within the same second.
        found = max(mine, key=lambda update: (update.info.start_time, not update.is_preview))
        if updates and updates[0].info.start_time > found.info.start_time:
            return found, [f"This is your most recent operation. The stack's latest is {_summary(updates[0])}."]
        return found, []

    def _updates(self) -> Iterator[Update]:
        for page in range(1, MAX_UPDATES // PAGE_SIZE + 1):
            query = {"output-type": "service", "page": page, "pageSize": PAGE_SIZE}
            reply = self._get(UpdatePage, f"updates?{urlencode(query)}")
            yield from reply.updates
            if len(reply.updates) < (reply.items_per_page or PAGE_SIZE):
                return

    def _previews(self, version: str) -> list[Update]:
        try:
            return self._get(UpdatePage, f"updates/{version}/previews?asc=false&page=1&pageSize={PAGE_SIZE}").updates
        except NotInCloudError:  # a stack that was never updated
            return []

    def _event_pages(self, update: Update, notes: list[str]) -> Iterator[EventPage]:
        """Paged by hand: `pulumi api --all` stops silently at an empty page, and fails without a word."""
        path = f"{'preview' if update.is_preview else 'update'}/{quote(update.id, safe='')}/events"
        query, seen = "", set()
        for _ in range(MAX_EVENT_PAGES):
            page = self._get(EventPage, path + query)
            yield page
            token = page.continuation_token
            # The token never ends while the operation runs.
            if not token or (update.info.result != "failed" and not page.events):
                return
            if token in seen:
                break
            seen.add(token)
            query = f"?{urlencode({'continuationToken': token})}"
        notes.append("Pulumi Cloud did not reach the end of the events, so some may be missing.")

    def _get(self, shape: type[T], path: str) -> T:
        return backend.read(shape, "api", "-X", "GET", f"/api/stacks/{self._stack}/{path}")


def _summary(update: Update) -> str:
    return f"update {update.version} by {update.requested_by.github_login or 'someone else'} ({update.info.result})"
