"""`make demo`: examples/fastly_service on the real Pulumi engine, against a Fastly simulator on loopback."""

import shutil
import sys
import tempfile
import textwrap
from pathlib import Path

import httpx
from rich.console import Console

from pulumi_saga_fastly.testing import FastlySimulator
from tools.stack import REPOSITORY, Run, Stack

DOMAIN = "shop.example.com"
GOOD_VCL = "unset req.http.Cookie;"
BETTER_VCL = "set req.url = querystring.sort(req.url);"

console = Console(highlight=False, markup=False, soft_wrap=True)


class Demo:
    def __init__(self, stack: Stack, fastly: FastlySimulator) -> None:
        self.stack, self.fastly = stack, fastly
        self.acts = 0
        stack.copy(REPOSITORY / "examples" / "fastly_service" / "__main__.py")
        stack.env |= {"FASTLY_API_KEY": fastly.api_key, "FASTLY_API_URL": fastly.url}
        settings = {"domain": DOMAIN, "smokeUrl": fastly.edge_url(DOMAIN), "smokeDelay": 0, "smokeAttempts": 1}
        stack.pulumi("config", "set-all", *(f"--plaintext={key}={value}" for key, value in settings.items()))

    def play(self) -> None:
        stack, fastly = self.stack, self.fastly

        self.act("A create that fails at a snippet", vcl="if (req.is_ssl {")
        self.show("pulumi up", stack.up(ok=False))
        shutil.copy(stack.event_log, stack.project / "failed.json")
        self.check("nothing is left in Fastly", fastly.snapshot() == {})

        self.act("A good create", vcl=GOOD_VCL)
        self.show("pulumi up", stack.up())
        self.check("the site serves the snippet", self.serves(GOOD_VCL))
        created, page = fastly.snapshot(), self.visit()

        self.act("No changes")
        fastly.calls.clear()
        run = stack.up()
        self.show("pulumi up", run)
        self.check("nothing changed, and Fastly was not called", not run.changes and not fastly.calls)

        self.act("An update that is valid, goes live, and fails its smoke test", vcl="error 503;")
        self.show("pulumi up", stack.up(ok=False))
        self.check("the old version is serving again", fastly.snapshot() == created and self.visit() == page)

        self.act("A good update", vcl=BETTER_VCL)
        self.show("pulumi up", stack.up())
        self.check("the site serves the new snippet", self.serves(BETTER_VCL))

        self.careless_rename()

        self.act("Destroy")
        self.show("pulumi destroy", stack.destroy())
        self.check("nothing is left in Fastly", fastly.snapshot() == {})

        self.act("A create that is killed before it hears that the service was made")
        with fastly.hold("^POST /service$", applied=True) as reached:
            process = stack.start("pulumi", "up", "--yes", "--skip-preview")
            while not reached.wait(0.1) and process.poll() is None:
                pass
            stack.close()  # SIGKILL, for the engine and the provider alike
        self.show("pulumi up", stack.finish(process), end="Killed")
        half_made = [service["id"] for service in fastly.console("GET", "/service")]
        self.check("Fastly has a service that Pulumi's state lacks", len(half_made) == 1 and not stack.resources())

        self.act("Run again")
        stack.run("pulumi-saga", "recover", "--yes")
        self.show("pulumi-saga recover && pulumi up", stack.up())
        services = [service["id"] for service in fastly.console("GET", "/service")]
        self.check("there is one service, the same one, now serving", services == half_made and self.serves(BETTER_VCL))

        self.act("Why did the first create fail? (Its events were saved as failed.json.)")
        command = "pulumi-saga", "explain", "--events", "failed.json"
        run = stack.run(*command)
        self.show(" ".join(command), run, with_fastly=False)
        named = ("snippet 'requests'", "__main__.py:", "program")
        self.check("it names the snippet, the line and where the fix belongs", all(n in run.output for n in named))

    def careless_rename(self) -> None:
        stack, fastly = self.stack, self.fastly
        self.act("A careless rename, which would delete a dictionary of a protected service")
        stack.pulumi("config", "set-all", "--plaintext=dictionary=redirects", "--plaintext=protect=true")
        stack.up()
        before = fastly.snapshot()
        console.print("The service now has the dictionary `redirects`, and the resource option `protect`.")
        console.print("$ pulumi config set dictionary redirect_rules", style="bold")
        stack.configure("dictionary", "redirect_rules")
        run = stack.pulumi("up", "--yes", ok=False)
        self.show("pulumi up", run)
        is_refused = "- dictionary/redirects" in run.output and "the resource is protected" in run.output
        self.check("the plan shows the deletion, and nothing is changed", is_refused and fastly.snapshot() == before)
        stack.pulumi("config", "set-all", "--plaintext=dictionary=redirects", "--plaintext=protect=false")
        stack.up()

    def act(self, title: str, vcl: str | None = None) -> None:
        self.acts += 1
        console.print()
        console.rule(f"{self.acts}. {title}", align="left")
        if vcl:
            console.print(f"$ pulumi config set vcl '{vcl}'", style="bold")
            self.stack.configure("vcl", vcl)

    def show(self, command: str, run: Run, *, end: str = "", with_fastly: bool = True) -> None:
        console.print(f"$ {command}", style="bold")
        console.print(textwrap.indent(f"{run.output.rstrip()}\n{end}", "  "))
        if with_fastly:
            console.print(f"Fastly holds: {self.holdings()}\nA visitor gets: {self.visit()}", style="cyan")

    def check(self, claim: str, holds: bool) -> None:
        if not holds:
            sys.exit(f"The demo went wrong. It is not true that {claim}.")
        console.print(f"Checked: {claim}.", style="green")

    def holdings(self) -> str:
        held = []
        for service in self.fastly.console("GET", "/service"):
            versions = map(version_label, service["versions"])
            held.append(f"service {service['name']} with versions {', '.join(versions)}")
        held += [key.replace("/", " ") for key in self.fastly.snapshot() if key.startswith("domain/")]
        return "; ".join(held) or "nothing"

    def visit(self) -> str:
        reply = httpx.get(self.fastly.edge_url(DOMAIN), trust_env=False)
        return f"{reply.status_code} {reply.text}"

    def serves(self, vcl: str) -> bool:
        active = [held["active"] for held in self.fastly.snapshot().values() if held.get("active")]
        snippets = [version["snippet"]["requests"]["content"] for version in active]
        return snippets == [vcl] and self.visit().startswith("200")


def version_label(version: dict[str, object]) -> str:
    if version["active"]:
        return f"{version['number']} (active)"
    return str(version["number"])


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="pulumi-saga-demo-") as folder, FastlySimulator() as fastly:
        stack = Stack(Path(folder))
        try:
            Demo(stack, fastly).play()
        finally:
            stack.close()


if __name__ == "__main__":
    main()
