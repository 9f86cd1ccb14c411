"""One role in another."""

import dataclasses
from typing import NamedTuple, Self

from psycopg.sql import SQL, Identifier

from pulumi_saga import Context, Found, RefusedError
from pulumi_saga_postgres._connection import Session
from pulumi_saga_postgres._step import PostgresStep, check_names

# From version 16, whoever makes a role gets a membership that only lets it administer the role. That one gives no
# access, and does not count. Earlier versions lack the two columns, which is why they are read through JSON.
_MEMBERS = """
    SELECT pg_get_userbyid(member), admin_option, pg_get_userbyid(grantor)
    FROM pg_auth_members AS entry JOIN pg_roles ON pg_roles.oid = roleid
    WHERE rolname = %s AND NOT to_jsonb(entry) @> '{"inherit_option": false, "set_option": false}'
    ORDER BY 1, 3
"""


class Member(NamedTuple):
    name: str
    admin: bool
    grantor: str


def members_of(db: Session, role: str) -> list[Member]:
    return [Member(*row) for row in db.execute(_MEMBERS, [role])]


class Membership(PostgresStep[str]):
    """`GRANT role TO member`, whose result is the member. One that exists is a clash, unless it is adopted."""

    identity = ("role", "member", "connection")
    role: str
    """The role whose privileges the member gets."""
    member: str | None = None
    """`None` is the connection's user, which suits `saga.temporary`."""
    admin: bool = False
    """`WITH ADMIN OPTION`."""

    def validate(self) -> None:
        """Refuses a name that PostgreSQL would cut short."""
        check_names(self, "role", "member")

    def do(self, ctx: Context) -> str:
        """Grants the role."""
        return self.update(ctx, self, self._member(ctx))

    def update(self, ctx: Context, old: Self, member: str) -> str:
        """Gives or takes the admin option."""
        with self._session(ctx) as db, db.transaction():
            option = SQL(" WITH ADMIN OPTION" if self.admin else "")
            db.execute(SQL("GRANT {} TO {}{}").format(Identifier(self.role), Identifier(member), option))
            if not self.admin:
                self._revoke(db, "ADMIN OPTION FOR ", [each for each in self._entries(db, member) if each.admin])
            if not self._entries(db, member):
                raise RefusedError(f"{member} has a membership of {self.role} that gives no access. Revoke that first.")
        return member

    def undo(self, ctx: Context, member: str) -> None:
        """Revokes it from the member that got it, though the connection may have another user by now."""
        with self._session(ctx) as db, db.transaction():
            self._revoke(db, "", self._entries(db, member))

    def find(self, ctx: Context) -> Found[str] | None:
        """A membership cannot bear a mark."""
        member = self._member(ctx)
        return Found(member) if self.read(ctx, member) else None

    def read(self, ctx: Context, member: str) -> tuple[Self, str] | None:
        """Being a member through a third role does not count."""
        with self._session(ctx) as db:
            entries = self._entries(db, member)
        return (dataclasses.replace(self, admin=any(each.admin for each in entries)), member) if entries else None

    def locate(self, ctx: Context, member: str) -> str:
        """The cluster, the role and the member."""
        return self._locator(ctx, "membership", self.role, member)

    def _member(self, ctx: Context) -> str:
        if self.member is not None:
            return self.member
        with self._session(ctx) as db:
            [(user,)] = db.execute("SELECT current_user")  # some services log in under another name than the role's
        return str(user)

    def _entries(self, db: Session, member: str) -> list[Member]:
        return [each for each in members_of(db, self.role) if each.name == member]

    def _revoke(self, db: Session, what: str, entries: list[Member]) -> None:
        for entry in entries:
            revoke = SQL("REVOKE {}{} FROM {}").format(SQL(what), Identifier(self.role), Identifier(entry.name))
            # From version 16 each grantor has an entry of its own, and revoking another's would only warn.
            if db.info.server_version >= 160000:
                revoke += SQL(" GRANTED BY {}").format(Identifier(entry.grantor))
            db.execute(revoke)
