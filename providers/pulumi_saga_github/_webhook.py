"""A webhook whose signing secret is generated, and stored before GitHub signs anything with it."""

import dataclasses
import inspect
import secrets
from typing import TYPE_CHECKING, Any, Literal, Self

import pulumi

from pulumi_saga import Arg, Composite, Context, ListArg, RefusedError, Saga, Secret, Step, arg
from pulumi_saga.steps import Generated, GeneratedSecret
from pulumi_saga_github._hook import RepositoryWebhook
from pulumi_saga_github._hook_url import credentials_in
from pulumi_saga_github._preflight import STAND_IN, Preflight
from pulumi_saga_github._store import StoreArgs, empty_store, rotation_age


class SigningSecret(Step[Secret[str]]):
    """256 random bits. Each serial is an object of its own, so that a rollback finds the old secret still there."""

    identity = ("serial",)
    lag = 0  # it has no remote
    serial: int

    def do(self, ctx: Context) -> str:
        return secrets.token_hex(32)

    def undo(self, ctx: Context, secret: str) -> None:
        """It exists only in the ledger."""

    def find(self, ctx: Context) -> None:
        """One that a crash kept out of the ledger was never used, so there is nothing to be in doubt about."""

    def read(self, ctx: Context, secret: str) -> tuple[Self, str]:
        """One that is in the ledger may be in use, and must outlive a crash."""
        return self, secret

    def _saga_respell(self, ctx: Context, old: Any, result: Any, /) -> tuple[Self, str] | None:
        """When `rotate_after` is removed."""
        if isinstance(old, RotatingSigningSecret) and old.keepers == {"serial": self.serial}:
            return self, result.value
        return None


class RotatingSigningSecret(GeneratedSecret):
    """Takes the place of `SigningSecret`, which has no date, while there is a `rotate_after`."""

    lag = 0  # it has no remote
    length: int = 64
    alphabet: str = "0123456789abcdef"

    def do(self, ctx: Context) -> Generated:
        dated = ctx.results(RotatingSigningSecret)
        if len(dated) + len(ctx.results(SigningSecret)) < 2:
            return super().do(ctx)
        # The store has one previous version, so a third secret could push out the one that the hook still signs with.
        newest = max(dated, key=lambda secret: secret.made_at, default=None)
        if newest and (expiry := self.expires(newest)) and expiry <= ctx.now():
            return newest  # it stays due, so this run finishes its rotation and the next one rotates
        raise RefusedError("An earlier rotation did not finish. Run `pulumi up` with its serial first.")

    def _saga_respell(self, ctx: Context, old: Any, result: Any, /) -> tuple[Self, Generated] | None:
        """When `rotate_after` is added. Nothing says how old the secret is, so its age counts from now."""
        if isinstance(old, SigningSecret) and self.keepers == {"serial": old.serial}:
            return self, Generated(result, ctx.now())
        return None


class WebhookArgs(StoreArgs):
    """Which events of a repository are delivered where, and how the signing secret is stored and rotated."""

    repository: Arg[str]
    """Written as `owner/name`. A change makes a new hook, and then deletes the old one."""
    url: Arg[str]
    """Where GitHub delivers the events. It may hold a user and a password, which are kept secret."""
    events: ListArg[str] = arg(default=["push"])
    """The events that are delivered, spelled as in `pull_request`."""
    content_type: Arg[Literal["json", "form"]] = arg(default="json")
    """Whether a delivery's body is JSON or a form."""
    active: Arg[bool] = arg(default=True)
    """`False` keeps the hook but stops its deliveries."""
    serial: Arg[int] = arg(default=1)
    """Raise it to rotate the signing secret."""


class Webhook(Composite[WebhookArgs], module="github", name="Webhook"):
    """A repository's webhook, with a generated signing secret that its receiver reads from Secrets Manager."""

    hook_id: pulumi.Output[int]
    """The number that GitHub gave the webhook."""
    secret_arn: pulumi.Output[str]
    """Where the receiver reads the signing secret in Secrets Manager."""

    if not TYPE_CHECKING:  # a type checker keeps the overloads of `Composite`

        def __init__(self, resource_name, args=None, opts=None, **kwargs):
            if isinstance(args, WebhookArgs):
                args = dataclasses.replace(args, url=_secret_if_it_has_credentials(args.url))
            if "url" in kwargs:
                kwargs["url"] = _secret_if_it_has_credentials(kwargs["url"])
            super().__init__(resource_name, args, opts, **kwargs)

    @classmethod
    def steps(cls, saga: Saga, args: WebhookArgs) -> dict[str, object]:
        store = empty_store(args)
        hook = RepositoryWebhook(
            repository=args.repository,
            url=args.url,
            events=args.events,
            secret=STAND_IN,
            content_type=args.content_type,
            active=args.active,
        )
        age = rotation_age(args)
        check = Preflight(serial=args.serial, store=store, hooks=[hook], rotate_after=age)
        saga.step("check", check)
        if age is None:
            secret = saga.step("secret", SigningSecret(serial=args.serial))
        else:
            secret = saga.step("secret", RotatingSigningSecret(keepers={"serial": args.serial}, rotate_after=age)).value
            saga.step("recheck", check)  # an expiry runs only the probes that follow it
        stored = saga.step("store", dataclasses.replace(store, value=secret))
        made = saga.step("hook", dataclasses.replace(hook, secret=secret))
        return {"hook_id": made.id, "secret_arn": stored.arn}


def _secret_if_it_has_credentials(url: Any) -> Any:
    """Pulumi shows and stores an argument as the program gives it, so no step could hide it."""
    if isinstance(url, pulumi.Output) or inspect.isawaitable(url):
        return pulumi.Output.from_input(url).apply(_secret_if_it_has_credentials)
    if isinstance(url, str) and credentials_in(url):
        return pulumi.Output.secret(url)
    return url
