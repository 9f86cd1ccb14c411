"""Finds an operation in Pulumi Cloud and reads its events, through `pulumi api`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeVar
from urllib.parse import quote, urlencode, urlsplit

from pulumi_saga._cli.explain import backend
from pulumi_saga._cli.explain.answer import ExplainError, Explanation, Operation
from pulumi_saga._cli.explain.backend import NotFoundError, StackName
from pulumi_saga._cli.explain.events import Run
from pulumi_saga._cli.explain.records import EventPage, Export, State, Update, UpdatePage

T = TypeVar("T")

PAGE_SIZE = 100
MAX_UPDATES = 1_000
MAX_PREVIEWED_VERSIONS = 10
MAX_EVENT_PAGES = 10_000

_ID = r"[0-9A-Za-z][\w-]*"


@dataclass(frozen=True)
class Target:
    """The operation that the user asked for. With no version and no preview, it is their most recent one."""

    stack: str | None = None
    version: int | None = None
    preview: str | None = None
    console: str | None = None

    @classmethod
    def parse(cls, operation: str | None, preview: str | None, stack: str | None) -> "Target":
        operation, preview, stack = (text.strip() if text else None for text in (operation, preview, stack))
        if operation and preview:
            raise ExplainError("Name an update or a preview, not both.")
        text = operation or preview
        if text is None:
            return cls(stack)
        if "/" in text:
            return cls._from_link(text, stack)
        if operation and (version := re.fullmatch(r"[#v]?([0-9]{1,9})", text)):
            return cls(stack, version=int(version[1]))
        if re.fullmatch(_ID if preview else r"[0-9a-f]{8}-[0-9a-f-]{27}", text):
            return cls(stack, preview=text)
        raise ExplainError(
            f"{text!r} is not an update's number, a preview's id or a console URL. For a file, use `--events FILE`."
        )

    @classmethod
    def _from_link(cls, link: str, stack: str | None) -> "Target":
        found = re.fullmatch(
            rf"(?:https?://)?(\w[\w.:-]*)/([^/?#]+/[^/?#]+/[^/?#]+)"
            rf"(?:/updates/([0-9]{{1,9}})|/previews/({_ID})|(?!/(?:updates|previews)/\w))(?:[/?#].*)?",
            link,
        )
        if not found:
            raise ExplainError(
                f"{link!r} is not a console URL, which ends in org/project/stack/updates/N or .../previews/ID. "
                "For a file, use `--events FILE`."
            )
        console, linked, version, preview = found.groups()
        org, _, name = linked.split("/")
        if stack not in (None, linked, name, f"{org}/{name}"):
            raise ExplainError(f"The URL names {linked}, and --stack names {stack}. Leave one out.")
        return cls(linked, int(version) if version else None, preview, console.lower())


def operation_of(update: Update, stack: str | None) -> Operation:
    kind = update.info.kind
    return Operation(
        stack,
        version=None if update.is_preview else update.version,
        id=update.id,
        kind=f"{kind[1:]} preview".removeprefix("update ") if kind.startswith("P") else kind,
        result=update.info.result,
        user=update.requested_by.github_login or None,
        started=update.info.start_time,
    )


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

    def state(self, version: int | None) -> State:
        return self._get(Export, "export" if version is None else f"export/{version}").deployment

    def _find(self, target: Target) -> tuple[Update, list[str]]:
        try:
            if target.preview:
                return self._get(Update, f"previews/{target.preview}"), []
            if target.version is not None:
                return self._get(Update, f"updates/{target.version}"), []
            return self._most_recent()
        except NotFoundError:
            what = f"preview {target.preview} of " if target.preview else ""
            what += f"update {target.version} of " if target.version is not None else ""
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
        for version in ["latest", *(str(update.version) for update in updates[1:MAX_PREVIEWED_VERSIONS])]:
            candidates += self._previews(version)
        mine = [update for update in candidates if update.requested_by.github_login == user]
        if not mine:
            hint = (
                f" Its latest is {_summary(updates[0])}: `pulumi-saga explain {updates[0].version}`." if updates else ""
            )
            raise ExplainError(f"{user} has no recent operation on {self._stack}.{hint}")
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
        except NotFoundError:  # a stack that was never updated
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
