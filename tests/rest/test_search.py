"""Looking an object up in a paged list."""

import pytest

from pulumi_saga.testing import Harness, OperationError
from pulumi_saga.testing._loopback import Reply
from pulumi_saga_rest import RestSearch
from rest_composites import Objects, thing

SEARCHES = {
    "link": RestSearch(),
    "next": RestSearch(items="items", next="next"),
    "cursor": RestSearch(items="items", next="cursor", cursor_param="after"),
    "page": RestSearch(items="items", page_param="page"),
    "offset": RestSearch(items="items", offset_param="offset"),
    "body": RestSearch(path="/things/search", method="POST", data={"q": ""}, items="items", page_param="page"),
}


@pytest.mark.parametrize("paging", SEARCHES)
def test_it_finds_an_object_on_the_last_page_and_makes_one_that_is_on_none(api, one, paging):
    api.paging = paging
    for name in "vwxyz":
        api.add(name=name)
    assert one.make(thing("z", search=SEARCHES[paging]), adopt=True).id == 5
    assert one.make(thing("new", search=SEARCHES[paging])).id == 6


def test_paging_keeps_the_query_of_the_path(api, one):
    api.paging = "page"
    api.add(name="x")
    one.make(thing(path="/things?zone={zone}", params={"zone": "a b+c"}, search=SEARCHES["page"]))
    assert [request.query for request in api.sent("GET")] == [{"zone": "a b+c", "page": page} for page in "12"]


def test_items_can_be_reshaped(api, one):
    api.add(title="a")
    with pytest.raises(OperationError, match="already exists"):
        one.make(thing(search=RestSearch(items="[].{id: id, name: title}")))


def test_two_objects_that_fit_are_both_left_alone(api, one):
    api.add(name="a"), api.add(name="x"), api.add(name="a")
    with pytest.raises(OperationError, match=r"Several objects fit .*: 1, 3"):
        one.make(thing(), adopt=True)
    assert len(api.things) == 3


@pytest.mark.parametrize(
    ("search", "message"),
    [
        (RestSearch(), "Set search.items"),
        (RestSearch(items="typo"), "Set search.items"),
        (RestSearch(items="items[].name"), "not objects"),
        (RestSearch(items="items", page_param="typo"), "same page twice"),
        (RestSearch(path="/typo"), "404"),
    ],
)
def test_a_list_that_cannot_be_read_to_its_end_is_not_absence(api, one, search, message):
    api.paging = "page"
    api.add(name="x")
    with pytest.raises(OperationError, match=message):
        one.make(thing(search=search))
    assert api.sent("POST") == []


def test_empty_pages_that_lead_in_a_circle_end(api, one):
    api.inject(Reply(200, [], {"Link": '<?again>; rel="next"'}), "^GET", times=None)
    with pytest.raises(OperationError, match="same page twice"):
        one.make(thing())
    assert len(api.requests) < 5


def test_a_next_link_to_another_origin_is_not_followed(api, one, elsewhere):
    api.inject(Reply(200, [], {"Link": f'<{elsewhere.url}/things>; rel="next"'}), "^GET", times=None)
    with pytest.raises(OperationError, match="credentials are only for"):
        one.make(thing())
    assert (elsewhere.requests, api.sent("POST")) == ([], [])


def test_many_objects_in_a_collection_share_a_listing(api):
    resource = Harness(Objects)
    resource.up(rest={"url": api.url}, objects={f"n{n}": thing(f"n{n}", on_read=None) for n in range(20)})
    assert len(api.sent("GET")) == 1
    resource.refresh()
    assert len(api.sent("GET")) == 1 + 10
