"""Random edits, with faults and kills, of two resources whose objects hold data.

An object that is still declared never loses its data, a protected one is never deleted, what is left over has been
named, and destroy ends.
"""

import os
from dataclasses import dataclass

from hypothesis import note, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from estate import Edition, Located, Numbered, Page, Put, Server, Site, Thing, estate, patient
from pulumi_saga import RefusedError, TransientError, UncertainError
from pulumi_saga._ledger.stack import Stack
from pulumi_saga.testing import Harness, KilledError, OperationError

# An object's name says its class, and what may be done with it.
CLASSES = {"thing": Thing, "other": Thing, "folder": Thing, "box": Thing, "put": Put, "located": Located}
CLASSES |= {"numbered": Numbered, "edition": Page, "retained": Thing, "theirs": Thing, "vault": Thing}
CLASSES |= {"far": Thing, "farput": Put}
LINKED = ("thing", "other", "folder", "box", "put", "located", "theirs")
PARENTS = ("folder", "box")
HOSTS = ("two", "two.internal", "three", "typo")
REFUSALS = ("ProtectedError", "RemoteError", "no such host")
FAULTS = {"refusal": RefusedError, "busy": TransientError, "lost": UncertainError, "bug": KeyError}

index = st.sampled_from(range(8))
faults = st.dictionaries(
    st.sampled_from(range(14)), st.sampled_from([*FAULTS, "kill before", "kill after"]), max_size=2
)
EDITS = ("value", "key", "class", "link", "parent", "move", "remove", "add", "each", "commit", "protect", "host")
edits = st.lists(st.tuples(st.sampled_from(EDITS), index, index), min_size=1, max_size=4)


@dataclass
class Line:
    name: str
    key: int = 0
    value: int = 0
    subclassed: bool = False
    uses: int = 0
    parent: int = 7
    in_each: bool = False
    commit_after: bool = False
    protect: bool = False

    @property
    def on(self):
        return "second" if self.name.startswith("far") else None


def steps_of(lines, *, adopt=False):
    def steps(saga):
        made, keys = {}, {}
        for line in lines:
            cls = patient(CLASSES[line.name]) if line.subclassed else CLASSES[line.name]
            key = f"{line.name}{line.key}"
            if line.name == "edition":
                with saga.draft("edition", Edition()) as draft:
                    draft.step(key, cls(name="page", value=str(line.value)))
                continue
            # An upsert that overwrote another resource's link cannot be put back, so it takes none that varies.
            usable = [name for name in made if name in LINKED or (name == "numbered" and cls.find is Thing.find)]
            parents = [name for name in made if name in PARENTS]
            uses = usable[-1 - line.uses] if line.name in LINKED and line.uses < len(usable) else None
            is_child = line.name in LINKED and line.name != "theirs" and line.parent < len(parents)
            parent = parents[line.parent] if is_child else None
            step = cls(name=line.name, value=str(line.value), uses=made.get(uses), parent=parent, on=line.on)
            options = {"within": keys.get(parent), "retain": line.name == "retained"}
            options["adopt"] = line.name in ("retained", "theirs") or (adopt and issubclass(cls, Thing))
            if line.protect:
                options["protect"] = True
            if line.name == "numbered":  # only its key tracks it
                key = options["was"] = "numbered"
            if line.in_each and line.name != "numbered":
                result, keys[line.name] = saga.each("group", {key: step}, **options)[key], f"group/{key}"
            else:
                result, keys[line.name] = saga.step(key, step, **options), key
            made[line.name] = result or line.name
            if line.commit_after:
                saga.commit()

    return steps


def neighbours_steps(saga):
    saga.step("thing0", Thing(name="neighbour-thing"))
    saga.step("put0", Put(name="neighbour-put", uses="neighbour-thing"))


class Machine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        estate.reset()
        estate.plant("theirs")
        self.neighbour = Harness(Site, name="neighbour")
        Site.body = neighbours_steps
        self.neighbour.up()
        estate.fill()
        self.harness = Harness(Site, name="r0")
        self.renamed = None  # the old resource, until Pulumi deletes it
        self.adopts = False  # from the first rename on, since what it adopts bears no mark of the new resource
        self.lines = []
        self.host = "two"
        self.watched = set()  # the objects that every run since the last good one has declared
        self.guarded = False
        self.said = ""

    @initialize(
        names=st.lists(st.sampled_from(list(CLASSES)), unique=True, min_size=4), links=st.lists(index, min_size=13)
    )
    def start(self, names, links):
        self.lines = [Line(name, uses=link // 2, parent=link % 2) for name, link in zip(names, links, strict=False)]
        self.up({})

    @precondition(lambda self: self.renamed is None)
    @rule(edits=edits, faults=faults)
    def edit_and_up(self, edits, faults):
        for edit in edits:
            self.edit(*edit)
        self.up(faults)

    @precondition(lambda self: self.renamed is None and not any(line.protect for line in self.lines))
    @rule(faults=faults, deletes=st.booleans())
    def rename_the_resource(self, faults, deletes):
        if self.up({}):
            self.renamed, self.harness = self.harness, Harness(Site, name=f"r{next(estate.ids)}")
            self.adopts = True
            self.watched = {(host, name) for host, name in self.watched if "#" not in name}
            self.up(faults, deletes=deletes)

    @rule(faults=faults)
    def up_again(self, faults):
        self.up(faults)

    def up(self, faults, deletes=True):
        """As the engine: diff every resource that stays, update, and only then delete."""
        stack = self.new_command()
        Site.body = neighbours_steps
        self.neighbour.up()
        declared = {(self.server_of(line), line.name) for line in self.lines}
        self.watched = {(host, name) for host, name in self.watched if (host, name.partition("#")[0]) in declared}
        self.guarded &= not any(line.name == "vault" and not line.protect for line in self.lines)
        Site.body = steps_of(self.lines, adopt=self.adopts)
        args = {"second": Server(host=self.host)}
        error = self.suffer(self.harness, faults, lambda: self.harness.up(args))
        if error:
            assert faults or any(reason in str(error) for reason in REFUSALS), str(error)
            return False
        if self.renamed and deletes:
            assert stack is self.renamed._shared_stack
            assert self.suffer(self.renamed, {}, self.renamed.destroy) is None
            self.renamed = None
        assert not self.harness.preview(args), self.harness.messages
        self.check_all_are_there()
        self.guarded = any(line.protect for line in self.lines)
        return True

    @rule(faults=faults)
    def destroy(self, faults):
        self.watched = set()
        self.new_command()
        error = self.suffer(self.harness, faults, self.harness.destroy)
        if error and "ProtectedError" in str(error):
            self.lift_protection()
            self.new_command()
            error = self.suffer(self.harness, faults, self.harness.destroy)
        assert faults or not error, error
        if error is None and self.renamed:
            assert self.suffer(self.renamed, {}, self.renamed.destroy) is None
            self.renamed = None
        if error is None:
            for host, objects in estate.servers.items():
                for name in list(objects):
                    if not name.startswith(("neighbour", "retained", "theirs")):
                        assert f"name='{name}'" in self.said or f"{name}0: not deleted" in self.said, (host, name)
                        del objects[name]

    @rule()
    def refresh(self):
        self.new_command()
        assert self.suffer(self.harness, {}, self.harness.refresh) is None

    @invariant()
    def no_declared_object_has_lost_its_data(self):
        assert {"neighbour-thing", "neighbour-put"} <= estate.kept()
        assert [name for host, name in self.watched if name not in estate.kept(host)] == []
        assert not self.guarded or "vault" in estate.kept()

    def teardown(self):
        self.destroy({})

    def edit(self, edit, at, number):
        unused = [name for name in CLASSES if all(line.name != name for line in self.lines)]
        if edit == "host":
            self.host = HOSTS[number % len(HOSTS)]
        elif unused and (edit == "add" or not self.lines):
            self.lines.insert(at, Line(unused[number % len(unused)], uses=number % 2, parent=at % 3))
        elif edit == "protect":
            for line in self.lines:
                line.protect = line.name == "vault" and not line.protect
        else:
            line = self.lines[at % len(self.lines)]
            changes = {"value": ("value", number), "key": ("key", number), "link": ("uses", number % 3)}
            changes |= {"class": ("subclassed", not line.subclassed), "parent": ("parent", number % 3)}
            changes |= {"each": ("in_each", not line.in_each), "commit": ("commit_after", not line.commit_after)}
            if edit in changes:
                setattr(line, *changes[edit])
            elif edit in ("move", "remove"):
                self.lines.remove(line)
                if edit == "move":
                    self.lines.insert(number, line)

    def server_of(self, line):
        if line.on is None:
            return "one"
        return "two" if self.host == "typo" else self.host.removesuffix(".internal")

    def check_all_are_there(self):
        self.no_declared_object_has_lost_its_data()
        estate.fill()
        for line in self.lines:
            host = self.server_of(line)
            names = [name for name in estate.servers[host] if name.partition("#")[0] == line.name]
            assert names, line
            if line.name != "edition":  # each fork is an object of its own
                assert estate.servers[host][names[-1]]["value"] == str(line.value)
                self.watched.add((host, names[-1]))

    def lift_protection(self):
        self.lines = [Line("vault")]
        for self.host in HOSTS:
            if self.up({}):
                break
        self.watched = set()

    def new_command(self):
        stack = Stack()
        for harness in filter(None, (self.neighbour, self.harness, self.renamed)):
            harness._shared_stack = stack
        if self.renamed:
            stack.stored = self.renamed._stored_ledgers
        return stack

    def suffer(self, harness, faults, operation):
        count = iter(range(10**6))

        def intercept(bound, hook, call):
            fault = faults.get(next(count))
            if bound.can.writes_blind and fault in ("refusal", "bug"):
                fault = "lost"  # a resend that fails is a doubt, which may leak by design
            if fault is None:
                return call()
            if fault in ("lost", "bug", "kill after"):
                call()
            if fault.startswith("kill"):
                harness._kill()
            raise FAULTS[fault]("injected")

        harness._intercept = intercept
        try:
            operation()
        except (OperationError, KilledError) as error:
            note(str(error))
            self.said += str(error)
            return error
        finally:
            harness._intercept = lambda bound, hook, call: call()
            note(f"{harness._urn[-4:]}: {estate.writes()} {harness.messages}")
            self.said += "\n".join(harness.messages)
        return None


TestMachine = Machine.TestCase
TestMachine.settings = settings(max_examples=int(os.environ.get("SAGA_EXAMPLES", 150)), stateful_step_count=12)
