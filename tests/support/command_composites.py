"""Composites of the shipped steps, whose remote is a folder. Tests on the engine copy this file into their project."""

import subprocess

import pulumi

from pulumi_saga import Arg, Args, Composite, MapArg, arg
from pulumi_saga.steps import Command, GeneratedSecret


def sh(script, *arguments):
    return ["sh", "-c", script, "sh", *arguments]


class NotesArgs(Args):
    folder: Arg[str]
    notes: MapArg[str]


class Notes(Composite[NotesArgs]):
    """The remote names each file, so a create that is run twice makes a duplicate."""

    @classmethod
    def steps(cls, saga, args):
        for name, text in args.notes.items():
            note = Command(
                name=name,
                on_create=sh('file=$(mktemp "$NAME.XXXXXX") && cat > "$file" && echo "$file"'),
                on_update=["tee", Command.RESULT],
                on_delete=["rm", Command.RESULT],
                on_find=sh('set -- "$NAME".*; test -e "$1" || exit 3; echo "$1"'),
                absent_code=3,
                env={"NAME": name},
                input=text,
                folder=args.folder,
            )
            saga.step(name, note)


class LoginArgs(Args):
    folder: Arg[str]
    version: Arg[int] = arg(default=1)
    length: Arg[int] = arg(default=32)
    rotate_after: Arg[float | None] = arg(default=None)


# While the file `hold` exists, it stays running after its change, with a child, and tells both their ids.
DELIVER = """
cat > password
if [ -e hold ]; then sleep 600 & echo "$PPID $$ $!" > ids.new; mv ids.new ids; wait; fi
if [ -e refuse ]; then rm refuse; echo "too weak: $(cat password)" >&2; exit 1; fi
"""


class Login(Composite[LoginArgs]):
    password: pulumi.Output[str]

    @classmethod
    def steps(cls, saga, args):
        secret = GeneratedSecret(length=args.length, keepers={"version": args.version}, rotate_after=args.rotate_after)
        password = saga.step("password", secret).value
        deliver = Command(
            name="password",
            on_create=sh(DELIVER),
            on_delete=["rm", "-f", "password"],
            repeatable=True,
            input=password,
            folder=args.folder,
        )
        saga.step("deliver", deliver)
        return {"password": password}


def is_running(pid):
    """A process whose parent has died may stay a zombie in a container."""
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")
