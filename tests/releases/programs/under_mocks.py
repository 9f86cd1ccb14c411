"""Runs the program that is named on the command line under mocks, and prints the inputs of each resource."""

import json
import runpy
import sys

import pulumi

OUTPUTS = {
    "uploads": {"bucket": "uploads-1a2b"},
    "dead-letters": {"arn": "arn:aws:sqs:us-east-1:123456789012:dead-letters"},
    "images": {"queue_url": "the-url", "queue_arn": "the-arn"},
}
inputs = {}


class Mocks(pulumi.runtime.Mocks):
    def new_resource(self, args):
        inputs[args.name] = {name: value for name, value in args.inputs.items() if not name.startswith("__")}
        return args.name, OUTPUTS.get(args.name, {})

    def call(self, args):
        return {}


@pulumi.runtime.test
def program():
    runpy.run_path(sys.argv[1])


pulumi.runtime.set_mocks(Mocks(), preview=False)
program()
print(json.dumps(inputs))
