"""Edits to the program that must keep an active service."""

import pytest

from fastly_programs import (
    active_version,
    config,
    edit_in_console,
    everything,
    fails,
    harness,
    service_path,
    serving,
    smoke_test,
    snippet,
    writes,
)
from pulumi_saga import Arg, Composite, arg
from pulumi_saga._ledger.stack import Stack
from pulumi_saga.testing import Harness
from pulumi_saga_fastly import ServiceVcl, ServiceVclArgs

GUARDED = everything(force_destroy=False)
EITHER_WAY = pytest.mark.parametrize("force_destroy", [False, True])


class SiteArgs(ServiceVclArgs):
    scope: Arg[str]
    was: Arg[str | None] = arg(default=None)


class Site(Composite[SiteArgs]):
    @classmethod
    def steps(cls, saga, args):
        ServiceVcl.steps(saga.scope(args.scope, was=args.was), args)


@pytest.fixture
def site(fastly):
    return Harness(Site, config=config(fastly))


def is_still_guarded(fastly, resource):
    fastly.calls.clear()
    with fails("is active, so nothing was deleted"):
        resource.destroy()
    return writes(fastly) == []


@EITHER_WAY
@pytest.mark.parametrize("how", [{"adopt": True}, {}, {"was": "cdn"}], ids=["adopt", "plain", "was"])
def test_a_renamed_scope_keeps_the_service(fastly, site, how, force_destroy):
    args = everything(force_destroy=force_destroy)
    site.up(args, scope="cdn")
    before, path = fastly.snapshot(), service_path(fastly)
    fastly.calls.clear()
    renamed = args | {"scope": "edge", **how}
    site.preview(renamed)
    assert "are deleted" not in "".join(site.messages)
    site.up(renamed)
    if "was" in how:
        assert writes(fastly) == []
    assert (fastly.snapshot(), service_path(fastly)) == (before, path)
    site.refresh()
    assert not site.preview(renamed)
    if force_destroy:
        site.destroy()
        assert fastly.snapshot() == {}
    else:
        assert is_still_guarded(fastly, site)


def test_a_renamed_scope_that_fails_keeps_the_service(fastly, site):
    site.up(GUARDED, scope="cdn")
    before = fastly.snapshot()
    with fails("smoke test"):
        site.up(GUARDED, scope="edge", adopt=True, smoke_test=smoke_test(fastly, status=204))
    assert fastly.snapshot() == before
    assert not site.preview(GUARDED, scope="cdn")


def test_was_keeps_a_service_whose_name_was_made_up(fastly, site):
    site.up(GUARDED, name=None, scope="cdn")
    fastly.calls.clear()
    site.up(GUARDED, name=None, scope="edge", was="cdn")
    assert writes(fastly) == []


def test_without_was_such_a_service_is_still_guarded(fastly, site):
    args = GUARDED | {"name": None, "domains": [], "versionless_domains": []}
    site.up(args, scope="cdn", domains=[{"name": "old.example.com"}])
    before = fastly.snapshot()
    with fails("is active, so nothing was deleted"):
        site.up(args, scope="edge", domains=[{"name": "new.example.com"}])
    assert before.items() <= fastly.snapshot().items()


@EITHER_WAY
def test_a_renamed_resource_that_adopts_keeps_the_service(fastly, shop, force_destroy):
    args = everything(force_destroy=force_destroy)
    id = shop.up(args)["id"]
    before = fastly.snapshot()
    store = harness(fastly, name="store")
    shop._shared_stack = store._shared_stack = Stack()  # one `pulumi up`, which makes the new and deletes the old
    assert store.up(args, adopt=True)["id"] == id
    fastly.calls.clear()
    shop.destroy()
    assert (writes(fastly), fastly.snapshot(), shop.exists) == ([], before, False)
    store._shared_stack = None
    if force_destroy:
        store.destroy()
        assert fastly.snapshot() == {}
    else:
        assert is_still_guarded(fastly, store)


def test_a_renamed_resource_on_the_real_engine(stack, fastly):
    program = "import pulumi_saga_fastly as fastly\nfastly.ServiceVcl({!r}, **{!r})"
    stack.env |= {"FASTLY_API_URL": fastly.url, "FASTLY_API_KEY": fastly.api_key}
    stack.write("__main__.py", program.format("shop", GUARDED))
    stack.up()
    before, path = fastly.snapshot(), service_path(fastly)
    stack.write("__main__.py", program.format("store", GUARDED | {"adopt": True}))
    assert stack.up().changes == {"create": 1, "delete": 1}
    assert "is active, so nothing was deleted" in stack.destroy(ok=False).output
    assert (fastly.snapshot(), service_path(fastly)) == (before, path)


def test_protect_refuses_to_replace_the_service(fastly, site):
    site.protect = True
    site.up(everything(), scope="cdn")
    fastly.calls.clear()
    with fails("cdn/service .* holds data"):
        site.up(everything(name="other"), scope="edge")
    assert writes(fastly) == []


class TestRenamingTheService:
    """What is within it is then read again."""

    def test_writes_only_the_name(self, fastly, shop):
        shop.up(GUARDED)
        fastly.calls.clear()
        shop.up(GUARDED, name="store")
        assert writes(fastly) == ["PUT service"]
        assert not shop.preview(GUARDED, name="store")

    def test_keeps_what_was_added_in_the_console(self, fastly, shop):
        shop.up(GUARDED)
        hotfix = edit_in_console(fastly, ("POST", "snippet", snippet("hotfix")))
        shop.up(GUARDED, name="store")
        assert active_version(fastly, "store") == hotfix
        assert "hotfix" in serving(fastly, "store")["snippet"]

    @pytest.mark.parametrize("by_hand", ["nothing", "version", "comment", "snippet"])
    @pytest.mark.parametrize("changes", [{}, {"default_ttl": 1}], ids=["alone", "with a new version"])
    def test_is_rolled_back_to_what_was_there(self, fastly, shop, by_hand, changes):
        ids = shop.up(GUARDED)["dynamic_snippet_ids"]
        if by_hand == "version":
            edit_in_console(fastly, ("POST", "snippet", snippet("hotfix")))
        elif by_hand == "comment":
            fastly.console("PUT", service_path(fastly), comment="By hand")
        elif by_hand == "snippet":
            fastly.console("PUT", f"{service_path(fastly)}/snippet/{ids['blocklist']}", content="restart;")
        before = fastly.snapshot(), active_version(fastly)
        with fails("smoke test"):
            shop.up(GUARDED | changes, name="store", smoke_test=smoke_test(fastly, status=204))
        assert (fastly.snapshot(), active_version(fastly)) == before
