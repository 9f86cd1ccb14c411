import hashlib
from datetime import timedelta

import pulumi

from pulumi_saga import Arg, Args, Composite, ListArg, ProgramError, Saga, Secret, arg
from pulumi_saga.steps import GeneratedSecret
from pulumi_saga_postgres import Database, Grant, Grants, LoginWorks, Members, Membership, Postgres, Role, Schema
from pulumi_saga_rest import Rest, RestCall, RestObject


class Vault(Rest):
    url: Arg[str] = arg(config="vault:address", env="VAULT_ADDR")
    token: Arg[Secret[str] | None] = arg(config="vault:token", env="VAULT_TOKEN", default=None)


class RotatingLoginArgs(Args):
    name: Arg[str]  # of the database, of its schema, of their owner, and of the secret in Vault
    days: Arg[float] = arg(default=30)
    generation: Arg[int] = arg(default=1)  # change it to rotate now
    readers: ListArg[str] = arg(default=[])  # the only other roles that may use the schema
    server: Arg[Postgres] = arg(default=Postgres())
    vault: Arg[Vault] = arg(default=Vault())


class RotatingLogin(Composite[RotatingLoginArgs]):
    username: pulumi.Output[str]

    @classmethod
    def steps(cls, saga: Saga, args: RotatingLoginArgs) -> dict[str, object]:
        name = args.name
        if len(name.encode()) > 54:
            raise ProgramError("name leaves no room for the suffix of its logins. Use at most 54 bytes.")

        saga.step("owner", Role(name=name))
        with saga.temporary("access", Membership(role=name)) as inside:
            inside.step("database", Database(name=name, owner=name))
            inside.step("schema", Schema(database=name, name=name, owner=name), within="database")
            usage = {role: Grant(role=role, privilege="USAGE", database=name, schema=name) for role in args.readers}
            inside.each("reader", usage, within="schema", prune=Grants(database=name, schema=name))

            secret = GeneratedSecret(rotate_after=timedelta(days=args.days), keepers={"generation": args.generation})
            password = saga.step("password", secret).value
            # A new password gets a new role, so the old login works until the new one has been delivered.
            username = f"{name}_{hashlib.sha256(password.encode()).hexdigest()[:8]}"
            inside.step("login", Role(name=username, login=True, password=password, acts_as=name))
            inside.each("member", {"login": Membership(role=name, member=username)}, prune=Members(role=name))

        saga.step("check", LoginWorks(database=name, role=username, password=password))
        saga.step("delivery", vault_secret(name, {"database": name, "username": username, "password": password}))
        return {"username": username}


def vault_secret(name: str, values: dict[str, str]) -> RestObject:
    return RestObject(
        path="/v1/secret/data",
        object_id=name,
        data={"data": values},
        on_create=RestCall(method="PUT"),
        on_delete=RestCall(path="/v1/secret/metadata/{id}"),  # with its earlier versions
        unwrap="data",
        holds_data=False,
    )
