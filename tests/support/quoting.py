"""The ways in which clients and servers quote a text."""

import base64
import csv
import html
import io
import json
import re
import shlex
import textwrap
from urllib.parse import quote, quote_plus
from xml.sax.saxutils import quoteattr

import httpx


def go_json(text):
    return re.sub("[<>&\u2028\u2029]", lambda m: f"\\u{ord(m[0]):04x}", json.dumps(text, ensure_ascii=False))


def dotnet_json(text):
    units = re.findall("....", text.encode("utf-16-be").hex().upper())
    return "".join(chr(int(u, 16)) if re.match("[A-Za-z0-9]", chr(int(u, 16))) else f"\\u{u}" for u in units)


def protobuf_text(text):
    return "".join(chr(byte) if bytes([byte]).isalnum() else f"\\{byte:03o}" for byte in text.encode())


def csv_row(text):
    file = io.StringIO()
    csv.writer(file, quoting=csv.QUOTE_ALL, escapechar=None).writerow([text])
    return file.getvalue()


ESCAPES = {
    "repr": repr,
    "ascii": ascii,
    "bytes": lambda text: str(text.encode()),
    "json": json.dumps,
    "json in utf-8": lambda text: json.dumps(text, ensure_ascii=False),
    "go's json": go_json,
    "php's json": lambda text: json.dumps(text).replace("/", "\\/"),
    ".net's json": dotnet_json,
    "protobuf": protobuf_text,
    "url": quote,
    "url in lower case": lambda text: re.sub("%..", lambda m: m[0].lower(), quote(text, safe="")),
    "html": html.escape,
    "xml": quoteattr,
}
"""Any of these may be applied to the result of another."""

SPELLINGS = {
    "as it is": str,
    "form": quote_plus,
    "httpx password": lambda text: str(httpx.URL("https://host", username="app", password=text)),
    "httpx query": lambda text: str(httpx.URL("https://host", params={"key": text})),
    "sql": lambda text: "'" + text.replace("'", "''") + "'",
    "csv": csv_row,
    "shell": shlex.quote,
    "shell trace": lambda text: "'" + text.replace("'", "'\\''") + "'",
    "compose": lambda text: text.replace("$", "$$"),
    "odbc": lambda text: "{" + text.replace("}", "}}") + "}",
    "configparser": lambda text: quote(text).replace("%", "%%"),
    "indented": lambda text: textwrap.indent(text, "  | "),
    "one line": lambda text: " ".join(text.split()),
    "latin-1": lambda text: text.encode().decode("latin-1"),
}

ENCODINGS = {
    "base64": lambda text: base64.b64encode(text.encode()).decode(),
    "base64 in lines": lambda text: base64.encodebytes(text.encode()).decode().strip(),
    "base64 for a url": lambda text: quote(base64.urlsafe_b64encode(text.encode())),
    "hex": lambda text: text.encode().hex(),
}
"""These leave no letter as it was."""
