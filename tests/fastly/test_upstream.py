"""The arguments are those of the installed pulumi-fastly, field by field."""

import dataclasses
import inspect
import re

import pulumi_fastly as upstream
import pytest

import pulumi_saga_fastly as ours
from fastly_blocks import LOGGING
from pulumi_saga_fastly._attributes import ArgumentsAsOutputs
from pulumi_saga_fastly._fields import fields_of

CLASSES = sorted(name for name in dir(upstream) if re.fullmatch(r"ServiceVcl\w*Args", name))
OUR_EXTRAS = {"acl_entries", "adopt", "dictionary_items", "fastly", "prune", "smoke_test", "versionless_domains"}

# Upstream reads these from the environment when they are left out, and a service account can stand in for them.
OPTIONAL_HERE = {"LoggingBigquery": {"email", "secret_key"}, "LoggingGooglepubsub": {"secret_key", "user"}}

# Where its description gives another default than the one that it sends. A format's is out of date.
MISDESCRIBED = {"gzip_level", "format", "required_acks", "LoggingHttp.message_type"}

# The Python SDK does not say which nested fields are secret. These are "Sensitive" in the Terraform provider.
SECRET_NAMES = {"access_key", "email", "password", "sas_token", "secret_key", "token", "tls_client_key"}
SECRET_NAMES |= {"s3_access_key", "s3_secret_key", "ssl_client_cert", "ssl_client_key"}


def type_name(annotation):
    """Such as `list of str`."""
    text = str(annotation)
    (name, *_) = re.findall(r"ServiceVcl\w+Args", text) or re.findall(r"\b(str|int|bool)\b", text)
    return f"list of {name}" if "Sequence" in text else name


def described_default(description):
    found = re.search(r"[Dd]efault(?:s to| is|:)? `([^`]+)`|[Dd]efault(?:s to|:)? (\d+|false)\b(?!\. To)", description)
    return found and (found[1] or found[2])


@pytest.mark.parametrize("name", CLASSES)
def test_a_class_has_upstreams_fields(name):
    theirs, fields, short = getattr(upstream, name), fields_of(getattr(ours, name)), name[10:-4]
    parameters = dict(list(inspect.signature(theirs.__init__).parameters.items())[1:])
    assert fields.keys() - (set() if short else OUR_EXTRAS) == parameters.keys()
    for key, parameter in parameters.items():
        field, getter = fields[key], getattr(theirs, key).fget
        our_type = f"list of {field.type.__name__}" if field.containers else field.type.__name__
        assert our_type == type_name(getter.__annotations__["return"]), key
        is_required = parameter.default is parameter.empty and key not in OPTIONAL_HERE.get(short, ())
        assert (field.default is dataclasses.MISSING) == is_required, key
        assert field.secret == (key in SECRET_NAMES), key
        default = described_default(getter.__doc__ or "")
        if default and not MISDESCRIBED & {key, f"{short}.{key}"}:
            assert str(field.default).lower() == default.lower(), key
    if short:
        assert getattr(ours, f"{name}Dict")(name="a") == getattr(upstream, f"{name}Dict")(name="a")


def test_the_comparison_sees_what_it_should():
    assert len(CLASSES) >= 50
    assert set(LOGGING) == {name for name in fields_of(ours.ServiceVclArgs) if name.startswith("logging_")}
    classes = [getattr(upstream, name) for name in CLASSES]
    getters = [member for cls in classes for member in vars(cls).values() if isinstance(member, property)]
    assert sum(bool(described_default(getter.__doc__ or "")) for getter in getters) > 100


def test_a_type_checker_is_told_of_every_output():
    declared = set(re.findall(r"^ +(\w+): Output\[", inspect.getsource(ArgumentsAsOutputs), re.M))
    theirs = {name for name, member in vars(upstream.ServiceVcl).items() if isinstance(member, property)}
    assert theirs - declared <= set(ours.ServiceVcl._annotations)
    assert declared - theirs == OUR_EXTRAS - {"fastly"}


@pytest.mark.parametrize("name", ["Provider", "outputs", "ServiceDictionaryItems"])
def test_a_name_that_stays_upstream_says_so(name):
    with pytest.raises(AttributeError, match=f"no attribute '{name}'.*stay in pulumi_fastly"):
        getattr(ours, name)


def test_a_block_is_changed_by_replacing_it():
    block = ours.ServiceVclBackendArgs(name="origin", address="origin.example.com")
    assert (dataclasses.replace(block, port=8080).port, block.port) == (8080, 80)
