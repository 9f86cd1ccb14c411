"""Says where the fix for a failure belongs: in the program, the state or the environment."""

import functools
import re

from pulumi_saga import _errors
from pulumi_saga._causes import Cause, Diagnosis
from pulumi_saga._codec.secrets import one_line
from pulumi_saga._errors import SagaError
from pulumi_saga._service.known_messages import RULES, VERBOSE_LOG
from pulumi_saga._service.tracebacks import chain_of, headline

UNKNOWN = Diagnosis("unknown", "No rule knows this message.", f"If it is not enough, get more with {VERBOSE_LOG}.")

END_LENGTH = 50_000  # of a longer text, only this much of each end is searched

# A Python frame with the code it quotes, or a Node, Java or .NET one. Code can mention any error without raising it.
_FRAMES = re.compile(r'^([ |]*)File "[^\n]*(?:\n\1  [^\n]*)*|^[ \t]+at \S[^\n]*', re.MULTILINE)
_CREDENTIALS = re.compile(
    r"(?i)\b40[13]\b|unauthori[sz]ed|forbidden|AccessDenied|ClientTokenId|ExpiredToken|authentication"
)
# The packages of the shipped providers, and the extras that install each.
_EXTRAS = {
    "boto3": "aws",
    "botocore": "aws",
    "httpx": "fastly, github or rest",
    "jmespath": "aws or rest",
    "nacl": "github",
}
_compiled = functools.cache(re.compile)  # there are nearly more signs than `re` keeps


def diagnose_error(error: BaseException, *, existing: bool) -> Diagnosis:
    """By the cause that the error carries or, failing that, by what others said in it. Never by our own sentences.

    `existing` says that the failed call was to update or remove something that the state lists.
    """
    found = _of_error(error, existing=existing)
    return found._replace(next=for_a_step(found.next))


def for_a_step(advice: str) -> str:
    """Taking a composite out of the state would abandon all its objects for the sake of one."""
    return advice.replace("`pulumi state delete <urn>`", "`pulumi-saga state forget <urn> KEY`")


def _of_error(error: BaseException, *, existing: bool) -> Diagnosis:
    vague = None
    for link in chain_of(error):
        if isinstance(link, ModuleNotFoundError) and link.name in _EXTRAS:
            evidence = f"The package {link.name} is missing. It comes with pulumi-saga's extra {_EXTRAS[link.name]}."
            return Diagnosis("environment", evidence, "Install it, then run `pulumi up`.")
        if isinstance(link, SagaError) and link._saga_cause:
            if not link._saga_cause.vague:
                return _carried(link, link._saga_cause)
            vague = vague or _carried(link, link._saga_cause)
    found = _match(_words_of_others(error), existing=existing, importable=False, own_signs=False)
    if vague and found.cause in ("unknown", vague.cause):
        return vague
    return found


def diagnose_class(name: str) -> Diagnosis | None:
    """What the mere name of one of the library's errors says."""
    cls = getattr(_errors, name, None)
    if isinstance(cls, type) and issubclass(cls, SagaError) and cls._saga_cause:
        return _carried(cls(), cls._saga_cause)
    return None


def is_about_credentials(error: BaseException) -> bool:
    return _CREDENTIALS.search(_words_of_others(error)) is not None


def diagnose(text: str, *, existing: bool = False, importable: bool = False) -> Diagnosis:
    """For text from Pulumi's events: a message, `Type: message` lines or a traceback, ours or anyone's.

    `importable` says that `pulumi import` can take the resource, which it cannot for a dynamic one.
    """
    return _match(text, existing=existing, importable=importable, own_signs=True)


def _carried(error: SagaError, cause: Cause) -> Diagnosis:
    comes_with_its_class = cause is type(error)._saga_cause
    evidence = f'{cause.meaning} ("{type(error).__name__}").' if comes_with_its_class else f"{cause.meaning}."
    return Diagnosis(cause.place, evidence, cause.remedy)


def _words_of_others(error: BaseException) -> str:
    """What servers, libraries and authors' steps said, a line for each error of the chain."""
    lines = []
    for link in chain_of(error):
        if isinstance(link, SagaError) and link._saga_quote is not None:
            lines.append(one_line(link._saga_quote, 600))
        elif not isinstance(link, SagaError) or link._saga_cause is None:
            lines.append(headline(link))
    return "\n".join(lines)


def _match(text: str, *, existing: bool, importable: bool, own_signs: bool) -> Diagnosis:
    text = _FRAMES.sub("", text)
    if len(text) > 2 * END_LENGTH:
        text = f"{text[:END_LENGTH]}\n{text[-END_LENGTH:]}"
    for rule in RULES:
        if rule.only_existing and not existing:
            continue
        signs = (*rule.own_signs, *rule.signs) if own_signs else rule.signs
        for sign in signs:
            if found := _compiled(sign).search(text):
                advice = rule.next_if_importable if importable and rule.next_if_importable else rule.next
                return Diagnosis(rule.cause, f'{rule.meaning} ("{found[0].strip(": ")}").', advice)
    return UNKNOWN
