"""The certificates that a connection trusts and presents."""

import ssl
import tempfile
from pathlib import Path

import httpx

from pulumi_saga import ProgramError
from pulumi_saga_rest._settings import RestSettings


def tls_context(rest: RestSettings[httpx.Client]) -> ssl.SSLContext:
    if rest.insecure and rest.ca_certificate:
        raise ProgramError("insecure turns off the check that ca_certificate is for. Give one.")
    if rest.client_key and not rest.client_certificate:
        raise ProgramError("client_key needs a client_certificate.")
    # `ssl` loads a client's key from a file only. The folder is private, and gone before any request.
    with tempfile.TemporaryDirectory() as folder:
        context = _trusting(rest, Path(folder))
        if rest.client_certificate:
            _present(context, rest.client_certificate, rest.client_key, Path(folder))
    return context


def _trusting(rest: RestSettings[httpx.Client], folder: Path) -> ssl.SSLContext:
    try:
        if rest.ca_certificate:
            return ssl.create_default_context(cafile=_as_file(rest.ca_certificate, folder / "ca_certificate"))
        return httpx.create_ssl_context(verify=not rest.insecure)
    except OSError as error:
        raise _cannot_load("ca_certificate", error) from None


def _present(context: ssl.SSLContext, certificate: str, key: str | None, folder: Path) -> None:
    try:
        key_file = _as_file(key, folder / "client_key") if key else None
        certificate_file = _as_file(certificate, folder / "client_certificate")
        # With no password given, OpenSSL would ask for one at a terminal that is not there.
        context.load_cert_chain(certificate_file, key_file, password="")
    except OSError as error:
        raise _cannot_load("client_certificate or client_key", error) from None


def _as_file(pem_or_path: str, scratch_file: Path) -> Path:
    if "-----BEGIN" not in pem_or_path:
        return Path(pem_or_path.strip()).expanduser()
    scratch_file.write_text(pem_or_path.strip() + "\n", encoding="utf-8")
    return scratch_file


def _cannot_load(setting: str, error: OSError) -> ProgramError:
    return ProgramError(
        f"{setting} cannot be loaded ({error.strerror}). Give unencrypted PEM text, or the path of such a file."
    )
