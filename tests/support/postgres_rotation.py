"""The consumer of the rotating login, and what the two servers hold for it."""

import httpx
import psycopg

from postgres_composites import snapshot
from tools.stack import REPOSITORY
from vault_server import TOKEN

EXAMPLE = REPOSITORY / "examples" / "rotating_login"
BEFORE = {"role admin t t -1", "role reports f f -1"}
SETTLED = BEFORE | {
    "role shop f f -1",
    "role current t f -1 {role=shop}",
    "current in shop",
    "database shop shop",
    "shop: schema shop shop",
    "shop: grant shop reports USAGE f",
    "a secret in Vault",
}


class Consumer:
    def __init__(self, url):
        self.url = url
        self.http = httpx.Client(base_url=f"{url}/v1/secret", headers={"X-Vault-Token": TOKEN}, trust_env=False)
        self.must_hold_one = False

    def login(self):
        reply = self.http.get("/data/shop")
        return None if reply.status_code == 404 else reply.raise_for_status().json()["data"]["data"]

    def run(self, statement, login=None):
        login = login or self.login()
        with psycopg.connect(dbname=login["database"], user=login["username"], password=login["password"]) as db:
            cursor = db.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def problem(self):
        """What is wrong with the login that it holds now. It logs in, and works as the owner."""
        login = self.login()
        if login is None:
            return "it holds no login" if self.must_hold_one else None
        try:
            self.run("CREATE TABLE shop.proof (id int); DROP TABLE shop.proof", login)
        except psycopg.Error as error:
            return str(error) if self.login() == login else None  # or it was rotated between the two calls
        return None

    def held(self):
        """The login that it holds is called `current`. Any other keeps its name."""
        login = self.login()
        current = login["username"] if login else "no such name"
        held = {each.replace(current, "current") for each in snapshot()}
        return held | ({"a secret in Vault"} if self.http.get("/metadata/shop").is_success else set())
