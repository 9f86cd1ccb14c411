"""moto in server mode on loopback: one server a test process, emptied before each test.

    from moto_server import moto  # noqa: F401 (the fixture; a conftest.py is the place for it)

    def test_it(moto, stack):
        Harness(Thing, config=moto.config)      # in process
        moto.attach(stack)                      # on the real engine
        moto.client("iam").list_users()         # look behind the composite's back
        moto.fail("PutUserPolicy", "AccessDenied")
        moto.drop_reply("CreateAccessKey")
        sweep(Thing, series, snapshot, config=moto.config, reset=moto.reset)

An operation is known by its name in the API, and for S3 and Route 53 by its method and path, as in
`PUT /bucket?notification`. Any part of that will do in `fail`, `drop_reply` and `before`.
"""

import functools
import io
import json
import logging
import socket
import threading
from urllib.parse import parse_qs
from xml.sax.saxutils import escape

import pytest

ACCOUNT = "123456789012"
REGION = "us-east-1"
SERVICES = ("iam", "route53", "s3", "secretsmanager", "sns", "sqs", "ssm", "sts")


class Moto:
    def __init__(self):
        import boto3
        from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app
        from werkzeug.serving import make_server

        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        self.calls = []
        """Every operation since the last reset, in order, those of `client` included."""
        self._faults = []
        self._lock = threading.RLock()  # moto's backends are not safe to share between threads
        self._app = DomainDispatcherApplication(create_backend_app)
        # It lists a folder at each request, which is a third of the cost of a call.
        self._app.get_backend_for_host = functools.cache(self._app.get_backend_for_host)
        self._session = boto3.Session("testing", "testing")
        self._clients = {}
        server = make_server("127.0.0.1", 0, self._serve, threaded=True)
        self.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()

    @property
    def config(self):
        """Stack config that points an `Aws` connection here."""
        return {"aws:region": REGION, "aws:endpoints": json.dumps([dict.fromkeys(SERVICES, self.url)])}

    def attach(self, stack):
        stack.env |= {"AWS_ENDPOINT_URL": self.url, "AWS_REGION": REGION}

    def client(self, service, region=REGION, account=ACCOUNT):
        if (key := (service, region, account)) not in self._clients:
            client = self._session.client(service, region, endpoint_url=self.url)
            client.meta.events.register("before-send", lambda request, **_: _act_in(account, request))
            self._clients[key] = client
        return self._clients[key]

    def reset(self):
        from moto.moto_api._internal.models import moto_api_backend

        with self._lock:
            moto_api_backend.reset()
            self.calls.clear()
            self._faults.clear()

    def fail(self, operation, code, *, status=400, message="injected", times=1, skip=0):
        """After `skip` calls, answer the next `times` with this error, and do not carry them out."""
        self._faults += [(operation, None)] * skip + [(operation, (code, status, message))] * times

    def drop_reply(self, operation):
        """Carry out the next call, and hang up before its reply."""
        self._faults.append((operation, "drop"))

    def before(self, operation, action, *, skip=0):
        """Run `action` just ahead of the next call, as a stranger who is faster."""
        self._faults += [(operation, None)] * skip + [(operation, action)]

    def _serve(self, environ, start_response):
        body = environ["wsgi.input"].read(int(environ.get("CONTENT_LENGTH") or 0))
        environ["wsgi.input"] = io.BytesIO(body)
        operation = _operation(environ, body)
        with self._lock:
            self.calls.append(operation)
            index = next((n for n, (name, _) in enumerate(self._faults) if name in operation), None)
            fault = None if index is None else self._faults.pop(index)[1]
        if callable(fault):
            fault()
        elif isinstance(fault, tuple):
            return _error(environ, start_response, *fault)
        with self._lock:
            reply = list(self._app(environ, start_response))
        if fault == "drop":
            environ["werkzeug.socket"].shutdown(socket.SHUT_RDWR)
        return reply


def _act_in(account, request):
    request.headers["x-moto-account-id"] = account


def _operation(environ, body):
    if target := environ.get("HTTP_X_AMZ_TARGET"):
        return target.rpartition(".")[2]
    if body.startswith(b"Action="):
        return parse_qs(body.decode())["Action"][0]
    return f"{environ['REQUEST_METHOD']} {environ['RAW_URI']}"


def _error(environ, start_response, code, status, message):
    text = f"<Error><Code>{code}</Code><Message>{escape(message)}</Message></Error>"
    if "HTTP_X_AMZ_TARGET" in environ:
        text = json.dumps({"__type": code, "message": message})
    elif "/s3/" not in environ.get("HTTP_AUTHORIZATION", ""):
        text = f"<ErrorResponse>{text}</ErrorResponse>"
    start_response(f"{status} Injected", [("Content-Length", str(len(text.encode())))])
    return [text.encode()]


_server = functools.cache(Moto)


@pytest.fixture
def moto(isolated, monkeypatch):
    server = _server()
    server.reset()
    # Whatever a test's own settings leave out, no service is looked for beyond loopback.
    monkeypatch.setenv("AWS_ENDPOINT_URL", server.url)
    return server
