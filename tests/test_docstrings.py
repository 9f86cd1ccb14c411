"""Every public name has a docstring that an editor shows, and the API reference matches the code.

An editor reads the source and does not run it, so the docstrings are looked up in the source here too.
"""

import ast
import functools
import importlib
import inspect
import re
import typing
from pathlib import Path

import pytest

from tools.stack import REPOSITORY

MODULES = [
    "pulumi_saga",
    "pulumi_saga.plugin",
    "pulumi_saga.steps",
    "pulumi_saga.testing",
    "pulumi_saga_aws",
    "pulumi_saga_fastly",
    "pulumi_saga_fastly.testing",
    "pulumi_saga_github",
    "pulumi_saga_postgres",
    "pulumi_saga_rest",
]
FRAMEWORK = [module for module in MODULES if module.partition(".")[0] == "pulumi_saga"]
REFERENCE = REPOSITORY / "docs/api.md"
# A program gets these from a `Context`, and has no need to import them.
UNEXPORTED = {"Config": "pulumi_saga._model.context", "Log": "pulumi_saga._model.context"}


def statements(body):
    """Each statement with the one after it. Of an `if`, an editor reads the branch for TYPE_CHECKING."""
    for statement, following in zip(body, [*body[1:], None], strict=False):
        if isinstance(statement, ast.If):
            yield from statements(statement.body)
            if "TYPE_CHECKING" not in ast.unparse(statement.test):
                yield from statements(statement.orelse)
        else:
            yield statement, following


def text_of(statement):
    match statement:
        case ast.Expr(value=ast.Constant(value=str(text))):
            return text.strip()
    return ""


def definitions(body):
    """The name and the docstring of each class, function, overload and variable."""
    for statement, following in statements(body):
        match statement:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                if not any(ast.unparse(decorator).endswith(".setter") for decorator in statement.decorator_list):
                    yield statement.name, ast.get_docstring(statement)
            case ast.AnnAssign(target=target) | ast.Assign(targets=[target]):
                yield ast.unparse(target), text_of(following)


@functools.cache
def source_of(module):
    return ast.parse(Path(importlib.import_module(module).__file__).read_text(encoding="utf-8")).body


def docstrings_of(module, name):
    for statement, _ in statements(source_of(module)):
        for alias in statement.names if isinstance(statement, ast.ImportFrom) else ():
            if (alias.asname or alias.name) == name:
                return docstrings_of(statement.module, alias.name)
    return [text for defined, text in definitions(source_of(module)) if defined == name] or [""]


def members_in(body):
    """Whether each public member of a class has a docstring, counting the attributes that `__init__` sets."""
    found = list(definitions(body))
    constructors = [node for node in body if isinstance(node, ast.FunctionDef) and node.name == "__init__"]
    # For an attribute that the class declares, an editor shows the docstring of the declaration.
    declared = {name for name, _ in found}
    for constructor in constructors:
        assigned = [(name[5:], text) for name, text in definitions(constructor.body) if name.startswith("self.")]
        found += [(name, text) for name, text in assigned if name not in declared]
    members = {}
    for name, text in found:
        # For a single constructor, an editor shows the docstring of the class.
        if name.isidentifier() and (name[0] != "_" or (name == "__init__" and len(constructors) > 1)):
            members[name] = members.get(name, True) and bool(text)
    return members


def members_of(cls):
    """A member that is defined again keeps the docstring of its ancestor."""
    members = {}
    for owner in cls.__mro__ if inspect.isclass(cls) else ():
        if owner.__module__.startswith("pulumi_saga"):
            for node, _ in statements(source_of(owner.__module__)):
                if isinstance(node, ast.ClassDef) and node.name == owner.__name__:
                    for name, documented in members_in(node.body).items():
                        members[name] = members.get(name) or documented
    return members


def public(module):
    """Each public name, with the module to look it up in."""
    exported = dict.fromkeys(importlib.import_module(module).__all__, module)
    return exported | UNEXPORTED if module == "pulumi_saga" else exported


def load(module, name):
    return getattr(importlib.import_module(module), name)


def undocumented(module):
    for name, home in public(module).items():
        if not all(docstrings_of(home, name)):
            yield name
        yield from (f"{name}.{member}" for member, documented in members_of(load(home, name)).items() if not documented)


@pytest.mark.parametrize("module", MODULES)
def test_every_public_name_has_a_docstring(module):
    assert list(undocumented(module)) == []


def test_a_missing_docstring_is_noticed():
    source = '''
field: int
"""Text."""
bare: int
@overload
def overloaded(self): ...
def overloaded(self):
    """Text."""
if TYPE_CHECKING:
    def stub(self): ...
else:
    def stub(self):
        """Text."""
def __init__(self):
    self.attribute = 1
    self.field = 1
    self.bare = 1
'''
    members = members_in(ast.parse(source).body)
    assert members == {"field": True, "bare": False, "overloaded": False, "stub": False, "attribute": False}


@functools.cache
def things():
    return {name: load(home, name) for module in FRAMEWORK for name, home in public(module).items()}


def entries():
    """The owner, the name and the parameters of all code in the first column of the reference's tables.

    The owner is the class that the head of that column names, if it names one.
    """
    for table in re.findall(r"(?:^\|.*\n)+", REFERENCE.read_text(encoding="utf-8"), re.M):
        head, _, *cells = [row.split("|")[1] for row in table.splitlines()]
        owner = re.search(r"`(\w+)`", head)
        for code in re.findall(r"`([^`]+)`", " ".join(cells)):
            name, parameters = re.fullmatch(r"(\w+)(?:\[\w+\])?(\(.*\))?", code).groups()
            yield owner and owner[1], name, parameters


def signatures(owner, name):
    """Those of a function, a method or a class, or of its overloads, without annotations and without `self`."""
    thing = getattr(things()[owner], name) if owner else things()[name]
    if inspect.isclass(thing):
        thing = thing.__init__
    for function in typing.get_overloads(thing) or [thing]:
        parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
        yield str(inspect.Signature([plain(parameter) for parameter in parameters])).replace("'", '"')


def plain(parameter):
    """A hook's parameters may have any names, which the reference need not mark. `...` is a private default."""
    kind = max(parameter.kind, parameter.POSITIONAL_OR_KEYWORD)
    is_private = type(parameter.default).__module__.startswith(("pulumi_saga", "dataclasses"))
    return inspect.Parameter(parameter.name, kind, default=Elided() if is_private else parameter.default)


class Elided:
    def __repr__(self):
        return "..."


def test_the_reference_has_every_public_name():
    listed = {(owner, name) for owner, name, _ in entries()}
    missing = [name for name in things() if (None, name) not in listed]
    for name, thing in things().items():
        # What a class inherits from another public class is listed there.
        bases = [base for base in getattr(thing, "__mro__", ())[1:] if base in things().values()]
        inherited = {"__init__", *(member for base in bases for member in members_of(base))}
        missing += [
            f"{name}.{member}" for member in members_of(thing).keys() - inherited if (name, member) not in listed
        ]
    assert sorted(missing) == []


def test_the_reference_names_only_what_exists():
    def exists(owner, name):
        return name in members_of(things().get(owner)) if owner else name in things()

    assert [(owner, name) for owner, name, _ in entries() if not exists(owner, name)] == []


def test_the_reference_shows_the_real_signatures():
    shown = [(owner, name, parameters) for owner, name, parameters in entries() if parameters]
    assert shown
    real = {(owner, name): list(signatures(owner, name)) for owner, name, _ in shown}
    assert {(owner, name): real[owner, name] for owner, name, text in shown if text not in real[owner, name]} == {}


def test_the_reference_leads_to_the_page_of_each_provider():
    providers = [folder.name.removeprefix("pulumi_saga_") for folder in REPOSITORY.glob("providers/pulumi_saga_*")]
    assert providers
    assert [name for name in providers if f"]({name}.md)" not in REFERENCE.read_text(encoding="utf-8")] == []
