"""The examples of each past release, unchanged, on today's code.

Each example needs a fixture of its name here. It readies the remote, and gives a function that lists what the remote
holds, with the list that is expected after `up`.
"""

import json
import subprocess
import sys
from pathlib import Path

import httpx
import psycopg
import pytest

from gitea_server import PASSWORD, USER, running_gitea
from postgres_server import running_postgres
from pulumi_saga.testing import Harness
from pulumi_saga_aws import BucketNotification
from tools.releases import RELEASES, examples_of, in_history

# It needs the plugin of pulumi-aws, which the tests do not download.
UNDER_MOCKS = "with_pulumi_aws"


def examples_for_the_engine():
    """Read from history, so that one with no fixture fails."""
    cases = []
    for release, commit in RELEASES.items():
        if in_history(commit):  # otherwise the other tests say how to get it
            cases += [(release, example) for example in examples_of(commit) if example != UNDER_MOCKS]
    return cases


@pytest.mark.parametrize(("release", "example"), examples_for_the_engine(), indirect=["release"])
def test_up_and_destroy(request, stack, release, example):
    stack.copy(release.source / "examples" / example)
    stack.pulumi("stack", "select", "--create", "dev")  # most examples are projects with a name of their own
    held, expected = request.getfixturevalue(example)
    stack.up()
    assert held() == expected
    stack.destroy()
    assert held() == []


def test_with_pulumi_aws_under_mocks(release, moto):
    runner = Path(__file__).with_name("programs") / "under_mocks.py"
    example = release.source / "examples" / UNDER_MOCKS / "__main__.py"
    printed = subprocess.check_output([sys.executable, runner, example])
    inputs = json.loads(printed, parse_float=lambda text: int(float(text)))  # Pulumi sends every number as a float
    assert inputs["images-queue"]["insecureValue"] == "the-url"

    # No step runs under mocks, so run them with the arguments that the composite was given.
    moto.client("s3").create_bucket(Bucket="uploads-1a2b")
    moto.client("sqs").create_queue(QueueName="dead-letters")
    images = Harness(BucketNotification, config=moto.config)
    images.up(inputs["images"])
    assert notified(moto, "uploads-1a2b") == ["images-stack"]
    images.destroy()
    assert (notified(moto, "uploads-1a2b"), queues(moto)) == ([], ["dead-letters"])


def queues(aws):
    return [url.rpartition("/")[2] for url in aws.client("sqs").list_queues().get("QueueUrls", [])]


def notified(aws, bucket):
    configuration = aws.client("s3").get_bucket_notification_configuration(Bucket=bucket)
    return [entry["QueueArn"].rpartition(":")[2] for entry in configuration.get("QueueConfigurations", [])]


def stored_secrets(aws):
    secrets = aws.client("secretsmanager").list_secrets()["SecretList"]
    return [secret["Name"] for secret in secrets if "DeletedDate" not in secret]


@pytest.fixture
def hello(stack):
    folder = stack.project / "hello"

    def held():
        if not folder.exists():
            return []
        return [folder.name, *sorted(page.name for page in folder.iterdir())]

    return held, ["hello", "about.html", "index.html"]


@pytest.fixture
def aws_custom_resource(aws):
    dynamodb = aws.client("dynamodb")

    def held():
        tables = dynamodb.list_tables()["TableNames"]
        return tables + [item["value"]["S"] for table in tables for item in dynamodb.scan(TableName=table)["Items"]]

    return held, ["settings-dev", "hello"]


@pytest.fixture
def bucket_notification(stack, aws):
    aws.client("s3").create_bucket(Bucket="shared")
    stack.configure("bucket", "shared")

    def held():
        return queues(aws) + notified(aws, "shared")

    return held, ["images-uploads-dev", "images-uploads-dev"]


@pytest.fixture
def delivered_access_key(stack, aws, github):
    stack.configure("repository", "acme/site")
    stack.configure("graceSeconds", 0)

    def held():
        users = [user["UserName"] for user in aws.client("iam").list_users()["Users"]]
        return users + stored_secrets(aws) + sorted(github["acme/site"].secrets)

    return held, ["site-deploy", "ci/site-deploy", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"]


@pytest.fixture
def webhook(stack, aws, github):
    stack.configure("repository", "acme/site")
    stack.configure("url", "https://hooks.example.com/github")

    def held():
        return stored_secrets(aws) + [hook["config"]["url"] for hook in github["acme/site"].hooks.values()]

    return held, ["webhooks/builds", "https://hooks.example.com/github"]


@pytest.fixture
def fastly_service(stack, fastly):
    stack.configure("domain", "shop.example.com")

    def held():
        # The service's name ends in a dash and a random suffix.
        return sorted(key.partition("-")[0] for key in fastly.snapshot())

    return held, ["domain/shop.example.com", "service/shop"]


@pytest.fixture
def postgres(stack):
    with running_postgres() as (variables, _):
        stack.env |= variables
        stack.configure("appPassword", "dummy-password", secret=True)
        login = {
            "host": variables["PGHOST"],
            "hostaddr": variables["PGHOST"],
            "port": variables["PGPORT"],
            "user": variables["PGUSER"],
            "password": variables["PGPASSWORD"],
        }

        def held():
            # Lower ids belong to the server's own objects.
            with psycopg.connect(dbname="postgres", client_encoding="utf8", **login) as db:
                databases = db.execute("SELECT datname FROM pg_database WHERE oid >= 16384").fetchall()
                roles = db.execute("SELECT rolname FROM pg_roles WHERE oid >= 16384").fetchall()
            return [name for (name,) in databases + roles]

        yield held, ["shop", "shop_app"]


@pytest.fixture
def gitea(stack):
    with running_gitea() as (url, token), httpx.Client(base_url=url, auth=(USER, PASSWORD), trust_env=False) as http:
        stack.env |= {"GITEA_URL": url, "GITEA_TOKEN": token}

        def names(path):
            return sorted(item["name"] for item in http.get(path).raise_for_status().json())

        def held():
            found = []
            for organization in names("/admin/orgs"):
                found += [organization, *names(f"/orgs/{organization}/repos"), *names(f"/orgs/{organization}/teams")]
            return found

        yield held, ["acme", "shop", "Owners", "developers"]
