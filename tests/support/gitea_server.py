"""A real Gitea on loopback, which never calls out."""

import contextlib
import shutil

import httpx

from postgres_account import Account
from servers import free_port, need

USER, PASSWORD = "boss", "dummy-password"

SETTINGS = """
RUN_USER = {user}
WORK_PATH = {home}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
GRACEFUL_HAMMER_TIME = 0
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
; Every request hashes its credentials, which would be most of the time that a sweep takes.
PASSWORD_HASH_ALGO = pbkdf2$1$16
[api]
; Small pages, so that look-ups have to follow them.
DEFAULT_PAGING_NUM = 3
MAX_RESPONSE_ITEMS = 3
[webhook]
ALLOWED_HOST_LIST = loopback
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[repository]
DISABLE_MIGRATIONS = true
[mirror]
ENABLED = false
[actions]
ENABLED = false
[openid]
ENABLE_OPENID_SIGNIN = false
[oauth2]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[queue]
TYPE = channel
[log]
LEVEL = Warn
"""


@contextlib.contextmanager
def running_gitea():
    """Yields the URL of its API and a token with the scopes that the example needs."""
    installed = need(shutil.which("gitea"), "Gitea is not on PATH: run `source .ci/install-servers`.")
    with Account() as account:
        gitea = shutil.copy(installed, account.home)  # the account may have no way into the folder it is installed in
        port = free_port()
        url = f"http://127.0.0.1:{port}/api/v1"
        command = (
            gitea,
            "-c",
            account.write("app.ini", SETTINGS.format(user=account.name, home=account.home, port=port)),
        )

        def is_ready():
            with contextlib.suppress(httpx.TransportError):
                return httpx.get(f"{url}/version", verify=False, trust_env=False).is_success

        with account.serving(*command, "web", is_ready=is_ready):
            admin = f"--admin --username {USER} --password {PASSWORD} --email boss@example.com --access-token"
            admin += " --access-token-scopes write:organization,write:repository"
            said = account.run(*command, "admin", "user", "create", *admin.split())
            yield url, said.partition("created... ")[2].split()[0]
