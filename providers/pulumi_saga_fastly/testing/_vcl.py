"""Just enough VCL to tell a broken snippet from a sound one, and to see one that fails every request."""

import re

_TEXT = re.compile(r'\{".*?"\}|"[^"\n]*"|/\*.*?\*/|(?:#|//)[^\n]*', re.DOTALL)


def compiles(vcl: str) -> bool:
    """Whether quotes and brackets pair up and the last statement is closed."""
    code = _TEXT.sub("", vcl).strip()
    paired = '"' not in code and code.count("{") == code.count("}") and code.count("(") == code.count(")")
    return paired and (not code or code.endswith((";", "}")))


def forced_status(vcl: str) -> int | None:
    """The status of an `error` statement that stands outside any block."""
    code = _TEXT.sub("", vcl)
    for match in re.finditer(r"(?:^|(?<=[;}]))\s*error\s+(\d{3})\b", code):
        if code.count("{", 0, match.start()) == code.count("}", 0, match.start()):
            return int(match[1])
    return None
