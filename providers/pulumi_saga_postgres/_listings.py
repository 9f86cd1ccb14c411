"""What `each(..., prune=...)` compares the declared grants and memberships with."""

from collections.abc import Iterator

from pulumi_saga import Context, Listing, RefusedError, TransientError, UncertainError
from pulumi_saga_postgres._acl import Target
from pulumi_saga_postgres._errors import kind_of
from pulumi_saga_postgres._grant import Grant
from pulumi_saga_postgres._membership import Membership, members_of
from pulumi_saga_postgres._step import check_names, session, session_unless_gone


class _PostgresListing(Listing):
    connection: str | None = None
    """The field of the `Args` that holds the `Postgres`, where there are several."""

    def classify(self, error: BaseException) -> TransientError | UncertainError | RefusedError | None:
        """Knows the errors of psycopg."""
        return kind_of(error) or super().classify(error)


class Grants(_PostgresListing):
    """The privileges on one database, schema or table, and not on what is in it.

    It leaves out the owner's, and those that such an object starts with, such as everyone's `CONNECT`.
    """

    database: str
    """The database, or the one that holds the schema."""
    schema: str | None = None
    """The schema, or the one that holds the table."""
    table: str | None = None
    """The table, view or sequence."""
    role: str | None = None
    """Lists only this role's, so that several resources can each prune their own."""

    def validate(self) -> None:
        """Refuses a name that PostgreSQL would cut short."""
        check_names(self, "database", "schema", "table", "role")
        Target(self.database, self.schema, self.table).check()

    def objects(self, ctx: Context) -> Iterator[tuple[Grant, None]]:
        """A `Grant` for each role and privilege, however many roles have given it."""
        target = Target(self.database, self.schema, self.table)
        with session_unless_gone(ctx, self.connection, target.seen_from) as db:
            entries = target.entries(db) if db else []
        added = [entry for entry in entries if not (entry.is_owners or entry.is_built_in)]
        with_option = {(entry.role, entry.privilege) for entry in added if entry.grantable}
        for role, privilege in dict.fromkeys((entry.role, entry.privilege) for entry in added):
            if self.role in (None, role):
                grantable, on = (role, privilege) in with_option, target._asdict()
                yield Grant(role=role, privilege=privilege, grantable=grantable, connection=self.connection, **on), None


class Members(_PostgresListing):
    """The members of one role, except the connection's user, which pruning must not lock out."""

    role: str
    """The role."""

    def validate(self) -> None:
        """Refuses a name that PostgreSQL would cut short."""
        check_names(self, "role")

    def objects(self, ctx: Context) -> Iterator[tuple[Membership, str]]:
        """A `Membership` for each member, however many roles have let it in."""
        with session(ctx, self.connection) as db:
            [(user,)] = db.execute("SELECT current_user")
            members = [each for each in members_of(db, self.role) if each.name != user]
        admins = {each.name for each in members if each.admin}
        for name in dict.fromkeys(each.name for each in members):
            yield Membership(role=self.role, member=name, admin=name in admins, connection=self.connection), name
