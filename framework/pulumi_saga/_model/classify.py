"""Which kind of failure an exception is. Libraries are recognised by class name, so that none is imported."""

import time
from email.utils import parsedate_to_datetime
from typing import Any, TypeAlias

from pulumi_saga._errors import RefusedError, TransientError, UncertainError

Kind: TypeAlias = TransientError | UncertainError | RefusedError

# The request never left.
_UNSENT = {
    "builtins.ConnectionRefusedError",
    "socket.gaierror",
    "httpx.ConnectError",
    "httpx.ConnectTimeout",
    "httpx.PoolTimeout",
    "httpx.ProxyError",
    "requests.ConnectTimeout",
    "urllib3.NewConnectionError",
    "botocore.EndpointConnectionError",
    "botocore.ConnectTimeoutError",
    "botocore.ProxyConnectionError",
}
_REFUSED = {
    "builtins.FileExistsError",
    "ssl.SSLCertVerificationError",
    "httpx.InvalidURL",
    "httpx.LocalProtocolError",
    "httpx.UnsupportedProtocol",
    "requests.InvalidURL",
    "requests.MissingSchema",
    "botocore.NoCredentialsError",
    "botocore.NoRegionError",
    "botocore.ParamValidationError",
}
_UNANSWERED = {
    "builtins.ConnectionError",
    "builtins.TimeoutError",
    "http.HTTPException",
    "httpx.TransportError",
    "requests.ChunkedEncodingError",
    "requests.ConnectionError",
    "requests.Timeout",
    "botocore.ConnectionError",
    "botocore.HTTPClientError",
}
# Not LimitExceededException, which botocore counts as throttling: in several services it is a hard quota.
_AWS_BUSY = {
    "BandwidthLimitExceeded",
    "ConcurrentModification",
    "EC2ThrottledException",
    "OperationAborted",
    "PriorRequestNotComplete",
    "ProvisionedThroughputExceededException",
    "RequestLimitExceeded",
    "RequestThrottled",
    "RequestThrottledException",
    "SlowDown",
    "ThrottledException",
    "Throttling",
    "ThrottlingException",
    "TooManyRequestsException",
    "TooManyUpdates",
    "TransactionInProgressException",
}


def classify(error: Any) -> Kind | None:
    if isinstance(error, Kind):
        return error
    names = {f"{cls.__module__.partition('.')[0]}.{cls.__name__}" for cls in type(error).__mro__}
    if "botocore.ClientError" in names:
        return _by_aws_reply(error.response)
    if names & {"httpx.HTTPStatusError", "requests.HTTPError"} and error.response is not None:
        return _by_status(error.response.status_code, error.response.headers)
    if "urllib.HTTPError" in names:
        return _by_status(error.code, error.headers or {})
    if "urllib.URLError" in names:
        return classify(error.reason)
    if (
        "requests.ConnectionError" in names
        and error.args
        and (kind := classify(getattr(error.args[0], "reason", None)))
    ):
        return kind
    if names & _REFUSED:
        return RefusedError()
    if names & _UNSENT:
        return TransientError()
    return UncertainError() if names & _UNANSWERED else None


def _by_aws_reply(reply: dict[str, Any]) -> Kind | None:
    codes = {reply.get("Error", {}).get(field) for field in ("Code", "QueryErrorCode")}
    if codes & _AWS_BUSY:
        return TransientError()
    if codes & {"RequestTimeout", "RequestTimeoutException"}:
        return UncertainError()
    return _by_status(reply.get("ResponseMetadata", {}).get("HTTPStatusCode", 400), {})


def _by_status(status: int, headers: Any) -> Kind | None:
    if status == 429:
        return TransientError(retry_after=_seconds(headers.get("Retry-After")))
    if status == 408 or status >= 500:
        return UncertainError()
    return RefusedError() if status >= 400 else None


def _seconds(retry_after: str | None) -> float | None:
    if retry_after and retry_after.strip().isdecimal():
        return float(retry_after)
    try:
        return max(0.0, parsedate_to_datetime(retry_after or "").timestamp() - time.time())
    except ValueError:
        return None
