"""The Gitea example against a real Gitea."""

import dataclasses
import hashlib
import hmac
import importlib
import itertools

import httpx
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from gitea_server import PASSWORD, USER, running_gitea
from pulumi_saga import Arg, Args, Composite
from pulumi_saga.testing import Harness, OperationError, sweep
from pulumi_saga.testing._loopback import Reply
from pulumi_saga_rest import Rest, RestCall, RestListing, RestObject, RestSearch
from rest_composites import One
from rest_pruned import Pruned
from servers import wait_until
from tools.stack import REPOSITORY

EXAMPLE = REPOSITORY / "examples" / "gitea"


def public_key(number):
    key = Ed25519PrivateKey.from_private_bytes(bytes([number]) * 32).public_key()
    return key.public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).decode()


class Gitea:
    def __init__(self, url, token):
        self.url, self.token = url, token
        self.login = {"url": url, "username": USER, "password": PASSWORD}
        self.http = httpx.Client(base_url=url, auth=(USER, PASSWORD), trust_env=False)

    def call(self, method, path, **json):
        reply = self.http.request(method, path, json=json or None).raise_for_status()
        return reply.json() if reply.content else None

    def all(self, path):
        for page in itertools.count(1):
            yield from (items := self.call("GET", f"{path}?page={page}"))
            if len(items) < 3:
                return

    def held(self):
        held = []
        for org in self.all("/admin/orgs"):
            held.append(f"org {org['name']}")
            for team in self.all(f"/orgs/{org['name']}/teams"):
                if team["name"] != "Owners":
                    held.append(f"team {team['name']} {sorted(team['units_map'].items())}")
                    held += [f"access {team['name']} {r['name']}" for r in self.all(f"/teams/{team['id']}/repos")]
            for repo in self.all(f"/orgs/{org['name']}/repos"):
                path = f"/repos/{repo['full_name']}"
                held.append(f"repo {repo['full_name']} {repo['description']}")
                held += [f"hook {hook['config']['url']} {sorted(hook['events'])}" for hook in self.all(f"{path}/hooks")]
                held += [f"key {key['title']} {key['key']}" for key in self.all(f"{path}/keys")]
        return sorted(held)

    def clear(self):
        for org in list(self.all("/admin/orgs")):
            for repo in list(self.all(f"/orgs/{org['name']}/repos")):
                self.call("DELETE", f"/repos/{repo['full_name']}")
            self.call("DELETE", f"/orgs/{org['name']}")


@pytest.fixture(scope="module")
def server():
    with running_gitea() as (url, token):
        gitea = Gitea(url, token)
        with gitea.http:
            yield gitea


@pytest.fixture
def gitea(server, monkeypatch):
    monkeypatch.delenv("GITEA_TOKEN", raising=False)
    yield server
    server.clear()


@pytest.fixture
def composite(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLE)
    return importlib.import_module("gitea_project").Project


@pytest.fixture
def shop(gitea, api):
    return {
        "gitea": gitea.login,
        "organization": "acme",
        "repository": "shop",
        "webhooks": {api.url: "first-secret"},
        "deploy_keys": {"ci": public_key(1) + " ci@example.com\n"},
    }


def test_on_the_real_engine(stack, gitea, api):
    stack.copy(EXAMPLE)
    stack.pulumi("stack", "init", "example")
    stack.env |= {"GITEA_URL": gitea.url + "/", "GITEA_TOKEN": gitea.token + "\n"}
    stack.pulumi(
        *("config", "set-all", "--secret", "webhookSecret=signing-secret", "--plaintext", f"webhookUrl={api.url}"),
        *("--path", "--plaintext", f"deployKeys.ci={public_key(1)}", "--plaintext", "team=Owners"),
    )
    failed = stack.up(ok=False)  # Gitea gives every organisation a team of that name
    assert "already exists" in failed.output
    assert "repository: undone" in failed.output
    assert gitea.held() == []

    stack.configure("team", "developers")
    logged = stack.up("--debug").output
    assert "POST /api/v1/orgs: 201" in logged
    assert gitea.token not in logged
    assert "signing-secret" not in logged
    made = gitea.held()
    assert [line.split()[0] for line in made] == ["access", "hook", "key", "org", "repo", "team"]

    (hook,) = gitea.all("/repos/acme/shop/hooks")
    gitea.call("DELETE", f"/repos/acme/shop/hooks/{hook['id']}")
    gitea.call("PATCH", "/repos/acme/shop", description="changed by hand")
    stack.up("--refresh")
    assert gitea.held() == made
    stack.preview("--refresh", "--expect-no-changes")

    for file in stack.backend.rglob("*.json"):
        assert gitea.token not in file.read_text()
        assert "signing-secret" not in file.read_text()
    stack.destroy()
    assert gitea.held() == []


def test_the_sweep(gitea, composite, shop):
    series = [shop | {"deploy_keys": {}}, shop | {"description": "The shop", "webhooks": {}}]
    assert sweep(composite, series, gitea.held, pairs=3) > 50


def test_a_duplicate_key_rolls_an_update_back(gitea, composite, shop):
    project = Harness(composite)
    assert project.up(shop)["clone_url"].endswith("/acme/shop.git")
    before = gitea.held()
    keys = {"ci": public_key(2), "twin": public_key(2)}
    with pytest.raises(OperationError, match=r"422.*already been added"):
        project.up(shop | {"description": "new", "team": "builders", "webhooks": {}, "deploy_keys": keys})
    assert gitea.held() == before


def test_a_name_taken_on_a_later_page_is_left_to_its_owner(gitea, composite, shop):
    project = Harness(composite)
    project.up(shop)
    for name in "wxyz":
        gitea.call("POST", "/orgs/acme/teams", name=name, units_map={"repo.code": "read"})
    before = gitea.held()
    with pytest.raises(OperationError, match="not made by this resource"):
        project.up(shop | {"description": "new", "team": "z"})
    assert gitea.held() == before


@pytest.mark.parametrize("path", ["/teams/{team}", "/teams/{team}/repos/acme/shop", "/repos/acme/shop", "{key}"])
def test_what_was_deleted_by_hand_is_repaired(gitea, composite, shop, path):
    project = Harness(composite)
    project.up(shop)
    made = gitea.held()
    (team,) = (team["id"] for team in gitea.all("/orgs/acme/teams") if team["name"] == "developers")
    (key,) = gitea.all("/repos/acme/shop/keys")
    gitea.call("DELETE", path.format(team=team, key=key["url"]))
    assert gitea.held() != made
    project.refresh()
    project.up(shop)
    assert gitea.held() == made


def test_a_rotated_secret_signs_the_next_delivery(gitea, composite, shop, api):
    api.answer = lambda request: Reply(204)
    project = Harness(composite)
    project.up(shop)
    project.up(shop | {"webhooks": {api.url: "second-secret"}})
    (hook,) = gitea.all("/repos/acme/shop/hooks")
    gitea.call("POST", "/repos/acme/shop/contents/file", content="")
    gitea.call("POST", f"/repos/acme/shop/hooks/{hook['id']}/tests")
    delivery = wait_until(lambda: api.requests)[0]
    signature = hmac.new(b"second-secret", delivery.text.encode(), hashlib.sha256).hexdigest()
    assert delivery.headers["X-Gitea-Signature"] == signature


def test_another_spelling_of_the_url_deletes_nothing(gitea, composite, shop):
    project = Harness(composite)
    project.up(shop)
    before = gitea.held()
    with pytest.raises(OperationError, match="nothing tells if that is this resource's"):
        project.up(shop | {"gitea": gitea.login | {"url": gitea.url.replace("127.0.0.1", "localhost")}})
    assert gitea.held() == before


def test_protect_keeps_the_repository_and_lets_secrets_rotate(gitea, composite, shop, api):
    project = Harness(composite, protect=True)
    project.up(shop)
    project.up(shop | {"webhooks": {api.url: "second-secret"}, "deploy_keys": {"ci": public_key(2)}})
    before = gitea.held()
    with pytest.raises(OperationError, match=r"repository .* holds data"):
        project.up(shop | {"repository": "store"})
    assert gitea.held() == before


def test_an_import_leaves_out_what_it_cannot_read(gitea, composite, shop):
    keys = {f"key {number}": public_key(number) for number in range(1, 5)}  # more than a page
    Harness(composite, name="forgotten").up(shop | {"description": "The shop", "deploy_keys": keys})
    gitea.call("POST", "/repos/acme/shop/keys", title="writer", key=public_key(9), read_only=False)
    before = gitea.held()
    project = Harness(composite, config={"gitea:url": gitea.url, "gitea:token": gitea.token})
    args = project.import_("Acme/Shop")
    assert args == {"organization": "acme", "repository": "shop", "description": "The shop", "deploy_keys": keys}
    assert ["never shows its secret" in project.messages[0], "'writer' stays" in project.messages[1]] == [True, True]
    project.refresh()
    assert not project.preview(args)
    assert gitea.held() == before
    project.up(args | {"description": "Ours"})
    assert set(gitea.held()) ^ set(before) == {"repo acme/shop The shop", "repo acme/shop Ours"}
    project.destroy()
    assert gitea.held() == []


def test_an_import_needs_one_repository_and_one_team(gitea, composite, shop):
    Harness(composite, name="forgotten").up(shop)
    team = gitea.call("POST", "/orgs/acme/teams", name="readers", units_map={"repo.code": "read"})
    gitea.call("PUT", f"/teams/{team['id']}/repos/acme/shop")
    project = Harness(composite, config={"gitea:url": gitea.url, "gitea:token": gitea.token})
    malformed = ("acme", "acme/..", "../admin/orgs", "acme/shop?x", "acme/shop%2Fhooks", "acme/shop/a/b")
    refusals = {"acme/absent": "no repository acme/absent", "acme/shop": "name one", "acme/shop/absent": "name one"}
    for id, words in (dict.fromkeys(malformed, "The id is ORGANIZATION") | refusals).items():
        with pytest.raises(OperationError, match=words):
            project.import_(id)
    assert project.preview(project.import_("acme/shop/readers"))  # the example's team may write
    assert "~ team" in project.messages[0]


def test_an_import_refuses_a_secret_that_it_would_have_to_take_on_trust(gitea, composite, shop):
    Harness(composite, name="forgotten").up(shop)

    class Guessing(composite):
        @classmethod
        def from_id(cls, ctx, id):
            return dataclasses.replace(super().from_id(ctx, id), webhooks=dict.fromkeys(shop["webhooks"], "a-guess"))

    with pytest.raises(OperationError, match="neither read back nor updated"):
        Harness(Guessing, config={"gitea:url": gitea.url, "gitea:token": gitea.token}).import_("acme/shop")


class OnRest(Args):
    rest: Arg[Rest]


class Marked(Composite[OnRest]):
    @classmethod
    def steps(cls, saga, args):
        saga.step("org", RestObject(path="/orgs", object_id="a", data={"username": "a"}, mark_field="location"))

    @classmethod
    def from_id(cls, ctx, id):
        return OnRest(rest=Rest(url=ctx.config.require("url"), username=USER, password=PASSWORD))


def test_an_import_sees_the_mark_in_a_mark_field(gitea):
    Harness(Marked, name="forgotten").up(rest=gitea.login)
    org = Harness(Marked, config={"url": gitea.url})
    with pytest.raises(OperationError, match="has the ownership mark of another resource"):
        org.import_("a")
    assert not org.preview(org.import_("take-over:a"))
    org.destroy()
    assert gitea.held() == []


def test_a_token_that_is_shown_once_works_until_it_is_destroyed(gitea):
    token = RestObject(
        path="/users/{user}/tokens",
        params={"user": USER},
        match={"name": "ci"},
        data={"name": "ci", "scopes": ["read:user"]},
        shown_once={"token": "sha1"},
        on_read=None,
        recreate=True,
    )
    one = One(**gitea.login)
    headers = {"Authorization": f"Bearer {one.make(token).secrets['token']}"}
    assert not one.drifts(token)
    assert gitea.http.get("/user", headers=headers, auth=None).status_code == 200
    one.destroy()
    assert gitea.http.get("/user", headers=headers, auth=None).status_code == 401


def test_the_address_of_the_web_pages_is_a_clear_error(gitea):
    with pytest.raises(OperationError, match="an HTML page"):
        One(gitea.url.removesuffix("/api/v1")).make(RestObject(path="/explore", object_id="repos"))


def test_pruning_teams_and_hooks(gitea, api):
    gitea.call("POST", "/orgs", username="acme")
    gitea.call("POST", "/orgs/acme/repos", name="shop")
    by_id = RestCall(path="/teams/{id}")
    teams = {"path": "/orgs/acme/teams", "on_read": by_id, "on_delete": by_id}
    hooks = {"path": "/repos/acme/shop/hooks"}
    # Gitea sends no Link header with some lists.
    paged = {"search": RestSearch(page_param="page")}

    def team(name):
        return {"name": name, "permission": "read", "units": ["repo.code"]}

    def hook(name):
        return {"type": "gitea", "config": {"url": f"{api.url}/{name}", "content_type": "json"}}

    def check(where, listing, objects, by_hand, name_of, expected):
        resource = Harness(Pruned)
        args = {"rest": gitea.login, "objects": objects, "listing": listing}
        resource.up(args)
        for data in by_hand:
            gitea.call("POST", where["path"], **data)
        resource.refresh()
        resource.up(args)
        assert sorted(map(name_of, gitea.all(where["path"]))) == expected
        resource.refresh()
        assert not resource.preview(args)

    check(
        teams,
        RestListing(**teams, **paged, keep="name == 'Owners'", label="name"),
        {
            name: RestObject(**teams, **paged, match={"name": name}, data=team(name), ignore=["permission"])
            for name in ("ops", "web")
        },
        [team(name) for name in ("a", "q", "x", "y", "z")],
        lambda team: team["name"],
        ["Owners", "ops", "web"],
    )
    check(
        hooks,
        RestListing(**hooks, **paged),
        {"ci": RestObject(**hooks, **paged, match={"config.url": f"{api.url}/ci"}, data=hook("ci"))},
        [hook(name) for name in ("ci", "x", "y", "z")],
        lambda hook: hook["config"]["url"],
        [f"{api.url}/ci"],
    )
