"""The simulator as a test sees it."""

import contextlib
import json
import threading
from collections.abc import Iterator, Sequence
from typing import Any, Self
from urllib.parse import quote

from pulumi_saga.testing._loopback import NamedFault
from pulumi_saga_fastly.testing._account import Account, Token
from pulumi_saga_fastly.testing._products import PRODUCTS
from pulumi_saga_fastly.testing._quirks import Quirks
from pulumi_saga_fastly.testing._replies import Json, Refusal, new_id
from pulumi_saga_fastly.testing._server import Call, FastlyServer, segments


class FastlySimulator:
    """A stateful Fastly API over real HTTP on loopback. Use it in a `with` block.

    `classic_domains=False` is an account made since September 2025, which has only versionless domains.
    """

    url: str
    """The base URL of the API."""
    api_key: str
    """A token that reaches every service of the account."""
    calls: list[Call]
    """The requests so far, oldest first."""

    def __init__(self, *, classic_domains: bool = True, quirks: Quirks | None = None) -> None:
        self._customer_id = new_id()
        self.calls = []
        account = Account(quirks or Quirks(), classic_domains)
        self._server = FastlyServer(account, log=lambda call: self.calls.append(call))
        self.url = self._server.url
        self.api_key = self.add_token()
        self.reset()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop the server."""
        self._server.close()

    def reset(self) -> None:
        """Empty the account and the call log, lift the faults and renew the quota. Tokens stay."""
        old = self._server.account
        self._server.account = Account(old.quirks, old.classic_domains)
        self.calls.clear()
        self.heal()
        self.limit_writes(10_000)

    def add_token(self, *, services: Sequence[str] = (), other_account: bool = False) -> str:
        """A new token, which may be limited to the services with these ids, or belong to another customer."""
        key = f"dummy-{new_id()}"
        self._server.tokens[key] = Token(new_id() if other_account else self._customer_id, tuple(services))
        return key

    def revoke_token(self, key: str) -> None:
        """Have every later call with this token refused."""
        del self._server.tokens[key]

    def limit_writes(self, count: int, *, seconds: float = 3600) -> None:
        """Allow `count` writes in each period of `seconds`, starting now. Refused writes count too."""
        self._server.limit_writes(count, seconds)

    def withhold_product(self, product: str) -> None:
        """End the account's right to switch a product, such as "image_optimizer", on or off."""
        if product not in PRODUCTS:
            raise ValueError(f"unknown product {product!r}: choose from {', '.join(PRODUCTS)}")
        with self._server.lock:
            self._server.account.withheld_products.add(product)

    def add_tls_subscription(self, domain: str) -> None:
        """Put a host name under a TLS subscription. Its versionless domain can then be unlinked, but not deleted."""
        with self._server.lock:
            self._server.account.under_tls.add(domain)

    def inject(self, fault: NamedFault, match: str = "", *, skip: int = 0, times: int | None = 1) -> None:
        """Spoil the calls whose "METHOD /path" matches a regular expression.

        The first `skip` of them go through. The next `times` (None: all) are refused with a 400, throttled with a
        429, answered with a 503 ("unavailable"), or applied and left without a reply ("drop").
        """
        self._server.inject(fault, match, skip=skip, times=times)

    def heal(self) -> None:
        """Lift every injected fault."""
        self._server.heal()

    @contextlib.contextmanager
    def hold(self, match: str, *, applied: bool, skip: int = 0) -> Iterator[threading.Event]:
        """Stall a call, before or after it is `applied`, so that its caller can be killed at that very point.

        The event is set once the call has arrived. When the block ends, the connection closes with no reply.
        """
        with self._server.hold(match, applied=applied, skip=skip) as reached:
            yield reached

    def console(self, method: str, path: str, /, **fields: Any) -> Any:
        """Make a call as a person in Fastly's console would: past the faults, the quota and the call log."""
        with self._server.lock:
            try:
                reply = self._server.account.handle(Token(self._customer_id), method, segments(path), fields)
                if path.endswith("/clone"):  # a person is slower than any lag
                    self._server.account.services[reply["service_id"]].versions[-1].hidden_for = 0
            except Refusal as refusal:
                raise ValueError(f"{method} {path}: {refusal.status} {refusal.body}") from None
            return json.loads(json.dumps(reply))

    def edge_url(self, domain: str) -> str:
        """Where to visit a domain.

        It answers 200 with the service's name and active version, 500 when no active service has the domain, and
        the status of any `error` statement that a `recv` snippet runs unconditionally.
        """
        return f"{self.url}/edge/{quote(domain, safe='')}/"

    def watch(self, domain: str) -> list[int]:
        """The status that a visitor to a domain gets now, in a list that gains the status after every later write.

        Only a write changes what is served, so a list of nothing but 200 means that the site was never down.
        """
        with self._server.lock:
            statuses = [self._server.account.serve(domain)[0]]
            self._server.account.watches.append((domain, statuses))
        return statuses

    def snapshot(self) -> dict[str, Any]:
        """What the account holds, free of ids, times and version numbers, so that two runs can be compared.

        Keys are "service/NAME" and "domain/FQDN". Of a service's versions only the active one is shown, under
        "active", because Fastly cannot delete the others. It holds each kind of object under its path in the API,
        such as "logging/https", and then by name. A dictionary has its "items" there, an ACL its "entries" and a
        director its "backends". A service has "staged" and "products" only while there is something to show.
        """
        held: Json = {}
        with self._server.lock:
            names = {}
            for service in self._server.account.visible(Token(self._customer_id)):
                key = f"service/{service.name}"
                while key in held:
                    key += " (duplicate)"
                held[key] = service.snapshot()
                names[service.id] = service.name
            for domain in self._server.account.domains.values():
                comment = domain["description"] or ""
                held[f"domain/{domain['fqdn']}"] = {"service": names.get(domain["service_id"]), "comment": comment}
        return held
