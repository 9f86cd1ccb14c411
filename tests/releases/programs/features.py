import os

import pulumi
from disk_site import Site

from disk import Entries, Server

site = Site(
    "site",
    rules=os.environ["RULES"].split(),
    password="secret-argument",
    vault=Server(root=os.environ["VAULT_ROOT"], token="secret-connection"),
)
Entries("from-output", values={"output": pulumi.Output.secret("secret-output")})
Entries("from-config", values={"config": pulumi.Config().require_secret("value")})
pulumi.export("key", site.key)
