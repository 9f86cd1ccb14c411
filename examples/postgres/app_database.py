import pulumi
from postgres_connection import Postgres
from postgres_steps import Database, Grant, Privilege, Role, Schema

from pulumi_saga import Arg, Args, Composite, MapArg, Saga, Secret, arg


class AppDatabaseArgs(Args):
    database: Arg[str]
    role: Arg[str]
    password: Arg[Secret[str]]
    connection_limit: Arg[int] = arg(default=20)
    schemas: MapArg[list[Privilege]] = arg(default={})  # what the role may do in each
    server: Arg[Postgres] = arg(default=Postgres())


class AppDatabase(Composite[AppDatabaseArgs]):
    database: pulumi.Output[str]
    role: pulumi.Output[str]

    @classmethod
    def steps(cls, saga: Saga, args: AppDatabaseArgs) -> dict[str, object]:
        saga.step("role", Role(name=args.role, password=args.password, connection_limit=args.connection_limit))
        saga.step("database", Database(name=args.database))
        for name, privileges in args.schemas.items():
            saga.step(f"schema/{name}", Schema(database=args.database, name=name), within="database")
            grants = {
                privilege.lower(): Grant(database=args.database, schema=name, role=args.role, privilege=privilege)
                for privilege in privileges
            }
            saga.each(f"grant/{name}", grants, within=f"schema/{name}")
        return {"database": args.database, "role": args.role}
