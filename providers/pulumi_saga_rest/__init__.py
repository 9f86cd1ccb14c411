"""Any JSON or form API as steps that roll back."""

from pulumi_saga_rest._calls import RestCall, RestJob, RestResult
from pulumi_saga_rest._connection import Rest
from pulumi_saga_rest._listing import RestListing
from pulumi_saga_rest._lookup import RestLookup
from pulumi_saga_rest._object import RestObject
from pulumi_saga_rest._search import RestSearch
from pulumi_saga_rest._settings import RestOAuth

__all__ = [
    "Rest",
    "RestCall",
    "RestJob",
    "RestListing",
    "RestLookup",
    "RestOAuth",
    "RestObject",
    "RestResult",
    "RestSearch",
]
