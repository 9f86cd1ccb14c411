"""An object of any REST API, as a step."""

import dataclasses
from typing import Any, Self

from pulumi_saga import Context, Found, ProgramError, RefusedError, TransientError, UncertainError
from pulumi_saga._errors import restating
from pulumi_saga_rest._bodies import needs_update, update_body, warn_of_what_is_not_sent
from pulumi_saga_rest._calls import RestResult
from pulumi_saga_rest._checks import check_object
from pulumi_saga_rest._connection import Rest
from pulumi_saga_rest._creation import create
from pulumi_saga_rest._definition import ObjectDefinition
from pulumi_saga_rest._endpoints import Endpoints
from pulumi_saga_rest._errors import argument_needed, object_is_gone
from pulumi_saga_rest._finding import find_object
from pulumi_saga_rest._json import as_text, pick, select
from pulumi_saga_rest._live import (
    live_data,
    refuse_if_wrapped,
    shows_data,
    warn_of_what_is_not_seen,
    with_outputs,
)
from pulumi_saga_rest._marks import bears_mark, has_mark, is_strangers, mark_on, refuse_if_replaced, warn_of_stranger
from pulumi_saga_rest._ours import Ours, note_as_ours
from pulumi_saga_rest._paths import has_id
from pulumi_saga_rest._slashes import refuse_if_misspelt


class RestObject(ObjectDefinition):
    """POST to `path` makes it, and GET, PUT and DELETE on `path/{id}` read, change and remove it.

    It is named by `path` with either `object_id` or `match`. A change to those makes another object.
    """

    _saga_heeds_lag = True

    def validate(self) -> None:
        check_object(self)

    def do(self, ctx: Context) -> RestResult:
        if self._is_undeclared:
            raise RefusedError(f"{self._address} was made by someone else, so it cannot be made again.")
        return create(Endpoints(self, ctx), lambda: self.find(ctx))

    def undo(self, ctx: Context, result: RestResult) -> None:
        api = Endpoints(self, ctx)
        if self._may_be_adopted_anew(ctx, result):
            ctx.log.warn(
                f"{self._address} is not deleted: it may be the object that was just adopted under another path. "
                "If it is another, remove it by hand."
            )
            return
        if self._is_undeclared and self._is_claimed_by_now(api, result):
            ctx.log.warn(f"{self._address} is not pruned, since a resource may have made or adopted it meanwhile.")
            return
        if has_mark(self, result) and is_strangers(api, result, api.read(result.id)):
            api.doubt_if_just_written("its mark does not show")
            warn_of_stranger(api)
            return
        if api.delete(result.id):
            return
        api.doubt_if_just_written(f"the delete does not find {result.id}")
        refuse_if_misspelt(api, result.id)
        if not self.supports("read"):
            return
        # A wrong path is answered with a 404 too.
        if api.keeps_showing(result.id):
            raise argument_needed(f"The delete did not find {result.id}, which exists. Check on_delete and id_field.")
        if has_mark(self, result) and self._searches and api.matches():
            warn_of_stranger(api)

    def update(self, ctx: Context, old: Self, result: RestResult) -> RestResult:
        if self._is_undeclared:
            return self._given_back(ctx, old, result)
        never_seen = self.shown_once.keys() - result.secrets.keys()
        if never_seen:
            raise RefusedError(f"{min(never_seen)} was shown only when the object was made. Make another to get it.")
        api = Endpoints(self, ctx)
        if old._is_undeclared:
            return self._taken_over(api, result)
        warn_of_what_is_not_sent(api, old)
        has_to_write = ctx._saga_redoing or needs_update(self, old)
        if not has_to_write and self.outputs == old.outputs:
            return result  # only settings have changed
        refuse_if_replaced(api, result)
        updated = None
        if self.on_update and has_to_write:
            updated = api.update(self.on_update, result.id, update_body(api, self.on_update, old, result))
        try:
            return with_outputs(api, result, updated, after_write=True)
        except (RefusedError, TransientError) as error:
            # The change is made, so a rollback must take it back.
            raise restating(error, UncertainError(str(error))) from error

    def find(self, ctx: Context) -> Found[RestResult] | None:
        return find_object(Endpoints(self, ctx))

    def mark_on(self, ctx: Context, result: RestResult) -> str | None:
        """The mark that the result recorded from `mark_field`. It sends no request."""
        return result.mark

    def read(self, ctx: Context, result: RestResult) -> tuple[Self, RestResult] | None:
        api = Endpoints(self, ctx)
        live = api.read(result.id, fresh=api.anything_was_written())
        if api.used_earlier_listing and self._lag_seconds and not shows_data(self, live, result.mark):
            live = api.read(result.id)  # that listing may be from before the last write showed
        if live is None:
            refuse_if_misspelt(api, result.id)
            if api.just_written:  # the look that finds it will have a cache of its own
                note_as_ours(api, result, {})
            return None
        refuse_if_wrapped(self, live)
        if is_strangers(api, result, live):
            if not api.just_written:  # otherwise it may be our own earlier object, and the runner reads again
                warn_of_stranger(api)
            return None
        seen = dataclasses.replace(self, data=live_data(self, live, result.mark))
        if ctx.adopting:
            seen = self._as_adopted(ctx, seen, live)
            ctx.cache[self._adoption_key(result)] = self._address
        warn_of_what_is_not_seen(api, live)
        result = dataclasses.replace(result, outputs=select(self.outputs, live) if live else result.outputs)
        note_as_ours(api, result, live)
        return seen, result

    def wait(self, ctx: Context, result: RestResult) -> None:
        api = Endpoints(self, ctx)
        live = api.read(result.id)
        if live is None:
            raise TransientError("waiting until it can be read")
        if not shows_data(self, live, result.mark):
            api.doubt_if_just_written("it may still show the state from before")
        if self.failed_when and pick(self.failed_when, live):
            raise RefusedError(f"The object {result.id} has failed: {self.failed_when}")
        if not pick(self.ready_when or "@", live):
            raise TransientError(f"waiting until {self.ready_when}")

    def locate(self, ctx: Context, result: RestResult) -> str | None:
        """The URL that deletes it, where that alone says which object goes."""
        call = self.on_delete
        if call is None or call.data or call.headers or not has_id(call.path or "{id}"):
            return None
        base_url = str(ctx.client(Rest, self.connection).base_url)
        return base_url.rstrip("/") + self._object_path(call, result.id)

    def _saga_respell(self, ctx: Context, old: Any, result: Any, /) -> tuple[Self, RestResult] | None:
        if not isinstance(old, RestObject):
            return None
        if old == self:  # the connection has another URL
            api = Endpoints(self, ctx)
            live = api.read(result.id) if has_mark(self, result) else None
            return (self, result) if live and bears_mark(api, result, live) else None
        # A subclass, or a connection that is spelled out.
        if dataclasses.replace(old, connection=self.connection)._address != self._address:
            return None
        if ctx.client(Rest, old.connection) is not ctx.client(Rest, self.connection):
            return None
        shared = {name: value for name, value in vars(old).items() if name in vars(self) and name != "connection"}
        return dataclasses.replace(self, **shared), result

    def _saga_can_resend(self) -> bool:
        return self.on_update is not None

    # An object that a listing has found. Its record has none of its data.

    def _is_claimed_by_now(self, api: Endpoints, result: RestResult) -> bool:
        live = api.read(result.id)
        if live is None:
            return False
        # Where the URL names the object, the runner has compared it with those of the steps that were not read.
        ours = Ours(api, () if self.locate(api.ctx, result) else api.ctx.results(RestObject))
        if ours.is_marked(live) or (ours.mark_fields and ours.is_marked(api.listed(result.id) or {})):
            return True
        return ours.may_include(result.id, live)

    def _taken_over(self, api: Endpoints, result: RestResult) -> RestResult:
        """The program now declares it, which is an adoption."""
        live = api.read(result.id) if self.supports("read") else {}
        if live is None:
            raise object_is_gone()
        result = dataclasses.replace(result, mark=mark_on(self, live), outputs=select(self.outputs, live))
        seen = dataclasses.replace(self, data=live_data(self, live, result.mark))
        try:
            seen = self._as_adopted(api.ctx, seen, live)
        except ProgramError as error:
            raise RefusedError(str(error)) from error  # so that the runner knows that nothing was sent
        before = api.ctx.cache.setdefault(self._before_key(result), seen)  # a second attempt may see the first's write
        return RestObject.update(self, api.ctx, before, with_outputs(api, result, live))

    def _given_back(self, ctx: Context, declared: Self, result: RestResult) -> RestResult:
        if before := ctx.cache.get(declared._before_key(result)):
            RestObject.update(before, ctx, declared, result)
        else:
            ctx.log.warn(f"{declared._address} may keep its declared data: the run that saw it before was interrupted.")
        return RestResult(id=result.id)

    def _before_key(self, result: RestResult) -> tuple[object, ...]:
        return RestObject, "before", self._address, as_text(result.id)

    # Adoption

    def _saga_overwrites_unseen(self) -> bool:
        return bool(self.secret_data)

    def _as_adopted(self, ctx: Context, seen: Self, live: dict[str, Any]) -> Self:
        """The fields that someone else's object is known to have. Refuses one that could not be given back."""
        problem = f"{self._address} cannot be adopted"
        if not live:
            raise ProgramError(
                f"{problem}: the API's reply is empty, so nothing shows that it exists. If that is how the API answers "
                "for a missing object, set gone_when='!@'. Otherwise read it with an on_read that shows it, or with "
                "on_read=None from a list."
            )
        if self.on_update and not self.on_update.merge and seen.data != self.data:
            raise ProgramError(
                f"{problem}: it differs from data, and a rollback could not put its values into on_update.data. "
                "Adopt it with the data that it has, then change that."
            )
        if not self.secret_data:
            return seen
        if self.recreate or self.on_update is None:
            ctx.log.warn(
                f"{self._address} keeps the secret that it has, since secret_data cannot be read back and the object "
                "cannot be updated. If the two may differ, remove the object, so that it is made again."
            )
            return seen
        if seen.data != self.data:
            ctx.log.warn(
                f"{self._address} is updated only once the run has committed, since a rollback could not restore its "
                "secret. The later steps and the outputs of this run see it as it is now."
            )
        return dataclasses.replace(seen, secret_data={})  # so that the runner sends ours after the commit

    def _may_be_adopted_anew(self, ctx: Context, result: RestResult) -> bool:
        """Two URLs may lead to one object, as after a move from /v1 to /v2, or where the API ignores case."""
        adopted_as = ctx.cache.get(self._adoption_key(result))
        return adopted_as not in (None, self._address) and not ctx.rolling_back

    def _adoption_key(self, result: RestResult) -> tuple[object, ...]:
        return RestObject, "adopted", self.connection, as_text(result.id).lower(), as_text(self.match).lower()
