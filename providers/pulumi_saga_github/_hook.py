"""A repository's webhook."""

import dataclasses
import re
from typing import Any, Literal, Self

from pulumi_saga import Context, Found, ProgramError, Secret
from pulumi_saga_github._api import GitHub
from pulumi_saga_github._collection import Collection, RepositoryStep, check_place, full_name
from pulumi_saga_github._hook_url import check_hook_url, mark_credentials, without_credentials


@dataclasses.dataclass(frozen=True)
class Hook:
    """A hook's id and the last write to it. GitHub masks the secret, so only a new time tells of somebody else's."""

    id: int
    secret: Secret[str | None]
    updated_at: str


class RepositoryWebhook(RepositoryStep[Hook]):
    """A webhook. GitHub has no place for a mark on one, so it is found by its URL and events."""

    url: str
    """A user and a password in it are secret, and change in place."""
    events: list[str] = dataclasses.field(default_factory=lambda: ["push"])
    """The events that are delivered, spelled as in `pull_request`."""
    secret: Secret[str | None] = None
    """The key with which GitHub signs each delivery. It cannot be read back."""
    content_type: Literal["json", "form"] = "json"
    """Whether a delivery's body is JSON or a form."""
    active: bool = True
    """`False` keeps the hook but stops its deliveries."""
    insecure_ssl: bool = False
    """Makes GitHub skip the check of the receiver's TLS certificate."""
    overwritten: bool = False
    """Set by `read` when somebody else edited the hook last, and so may have changed its secret."""

    def __post_init__(self) -> None:
        if isinstance(self.url, str):  # a preview may not know it
            mark_credentials(self.url)

    @property
    def _address(self) -> str:
        return f"{full_name(self.repository)}:{without_credentials(self.url)}"

    def validate(self) -> None:
        mark_credentials(self.url)  # a subclass may have a `__post_init__` of its own
        check_place(self.repository)
        check_hook_url(self.url)
        if not self.events:
            raise ProgramError("events is empty. List at least one event, such as 'pull_request', or '*'.")
        for event in self.events:
            if not re.fullmatch(r"\*|[a-z0-9_]+", event):
                raise ProgramError(
                    f"{event!r} is not an event's name. Give one name an item, in lower case with underscores, "
                    "such as 'pull_request', or '*'."
                )
        if self.secret == "":
            raise ProgramError("The webhook's secret is empty. Give it one or, for unsigned deliveries, leave it out.")

    def do(self, ctx: Context) -> Hook:
        return self._result(self._hooks(ctx).add({"name": "web", **self._body()}))

    def undo(self, ctx: Context, hook: Hook) -> None:
        self._hooks(ctx).delete(hook.id)

    def update(self, ctx: Context, old: Self, hook: Hook) -> Hook:
        # The whole hook every time: GitHub removes a secret that is not sent again.
        return self._result(self._hooks(ctx).change("PATCH", hook.id, self._body()))

    def find(self, ctx: Context) -> Found[Hook] | None:
        for live in self._hooks(ctx):
            has_same_receiver = without_credentials(live["config"].get("url", "")) == without_credentials(self.url)
            if not has_same_receiver or not self._shares_an_event_with(live):
                continue
            if self._as_seen(live) != self:
                return Found(self._result(live), ours=False)
            return Found(self._result(live), ours=None)  # somebody else may have made the same hook
        return None

    def read(self, ctx: Context, hook: Hook) -> tuple[Self, Hook] | None:
        live = self._hooks(ctx).get(hook.id)
        if live is None:
            return None
        seen = self._as_seen(live)
        if not live["config"].get("secret"):
            return seen, hook
        if ctx.adopting:
            raise ProgramError(
                f"The webhook {hook.id} of {self.repository} cannot be adopted: its secret cannot be read, so a "
                "rollback could not put it back. Remove the webhook, or its secret."
            )
        if live["updated_at"] != hook.updated_at:
            seen = dataclasses.replace(seen, secret=hook.secret, overwritten=True)
        return seen, hook

    def locate(self, ctx: Context, hook: Hook) -> str:
        """Identifies it by its server and the id that GitHub gave it."""
        return f"{ctx.client(GitHub).url} hook {hook.id}"  # no two repositories share an id, and it outlasts a rename

    def _shares_an_event_with(self, live: Any) -> bool:
        ours, theirs = set(self.events), set(live["events"])
        return "*" in ours or "*" in theirs or not ours.isdisjoint(theirs)

    def _as_seen(self, live: Any) -> Self:
        """The live hook, spelt as this step spells it wherever the two mean the same."""
        config = live["config"]
        return dataclasses.replace(
            self,
            url=self.url if config["url"] == self.url.strip() else config["url"],
            events=self.events if set(live["events"]) == set(self.events) else live["events"],
            secret=self.secret if config.get("secret") else None,
            content_type=config.get("content_type", "form"),
            active=live["active"],
            insecure_ssl=str(config.get("insecure_ssl")) == "1",
        )

    def _body(self) -> dict[str, object]:
        config = {
            "url": self.url.strip(),
            "content_type": self.content_type,
            "insecure_ssl": "1" if self.insecure_ssl else "0",
        }
        if self.secret is not None:
            config["secret"] = self.secret
        return {"config": config, "events": sorted(set(self.events)), "active": self.active}

    def _result(self, live: Any) -> Hook:
        return Hook(live["id"], self.secret, live["updated_at"])

    def _hooks(self, ctx: Context) -> Collection:
        return Collection(ctx, self.repository, "hooks")
