"""The default classification, on the exceptions that each client really raises against a server on loopback."""

import http.server
import threading
import urllib.request

import boto3
import httpx
import pytest
import requests
from botocore.config import Config
from botocore.exceptions import ClientError

from pulumi_saga import RefusedError, TransientError, UncertainError
from servers import free_port
from world import Thing

classify = Thing(name="a").classify


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        if (asked := self.path.strip("/").partition("/")[0]) != "drop":
            self.send_response(int(asked))
            self.send_header("Retry-After", "7")
            self.send_header("Content-Length", "0")
            self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def url():
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


CLIENTS = {
    "urllib": urllib.request.urlopen,
    "httpx": lambda url: httpx.get(url).raise_for_status(),
    "requests": lambda url: requests.get(url).raise_for_status(),
    "botocore": lambda url: boto3.client(
        "lambda", "us-east-1", endpoint_url=url, config=Config(retries={"total_max_attempts": 1})
    ).list_functions(),
}


@pytest.mark.parametrize("client", CLIENTS)
def test_each_clients_errors(client, url):
    def kind(address):
        try:
            CLIENTS[client](address)
        except Exception as error:
            return classify(error)

    expected = {"400": RefusedError, "409": RefusedError, "429": TransientError, "503": UncertainError}
    expected |= {"408": UncertainError, "drop": UncertainError}
    assert {path: type(kind(f"{url}/{path}")) for path in expected} == expected
    assert type(kind(f"http://127.0.0.1:{free_port()}")) is TransientError
    assert kind(f"{url}/429").retry_after == (None if client == "botocore" else 7)


@pytest.mark.parametrize(("code", "kind"), [("Throttling", TransientError), ("LimitExceededException", RefusedError)])
def test_aws_codes_count_before_the_status(code, kind):
    reply = {"Error": {"Code": code}, "ResponseMetadata": {"HTTPStatusCode": 400}}
    assert type(classify(ClientError(reply, "CreateUser"))) is kind


def test_anything_else_is_a_bug():
    assert classify(KeyError()) is None
