"""A composite of GitHub's steps alone."""

from pulumi_saga import Arg, Args, Composite, arg
from pulumi_saga_github import ActionsVariable, GitHub


class VariableArgs(Args):
    repository: Arg[str]
    name: Arg[str]
    github: Arg[GitHub] = arg(default=GitHub())


class Variable(Composite[VariableArgs]):
    @classmethod
    def steps(cls, saga, args):
        saga.step("variable", ActionsVariable(repository=args.repository, name=args.name, value="north"))
