"""Takes the passwords and certs out of decoded traffic, which people paste into bug reports."""

import re

from m2sim.protocol.capture import UNKNOWN, UNREADABLE, Entry

MASK = "***"
PASSWORD_MESSAGES = ("CM_IDPASSWORD", "CM_CHANGEPASSWORD", "CM_ADDNEWUSER", "CM_UPDATEUSER")

# The text field that ends in secrets, and a pattern for what comes before them.
_ACCOUNT_FIRST = "text", r"[^/\t]*[/\t]"
_TEXTS = {
    "CM_IDPASSWORD": _ACCOUNT_FIRST,
    "CM_CHANGEPASSWORD": _ACCOUNT_FIRST,
    "CM_QUERYCHR": _ACCOUNT_FIRST,
    "SM_SELECTSERVER_OK": ("address", r"[^/]*/[^/]*/"),
}
_QUOTED_BYTES = re.compile(r"""\bb(['"])(\\.|.)*?\1""")


def masked(entry: Entry) -> Entry:
    name, may_be_from_client = entry["message"], entry.get("dir") != "s2c"
    entry = entry | {field: MASK for field in ("password", "cert") if field in entry}
    # Both have ident 100, and without a counter or a direction they look the same.
    is_query = name == "SM_SYSMESSAGE" and re.fullmatch(r"[^/]*/-?\d+", entry["text"])
    if is_query and may_be_from_client and not entry["background"]:
        name = "CM_QUERYCHR"
    if name in _TEXTS:
        field, pattern = _TEXTS[name]
        shown = re.match(pattern, entry[field])
        entry[field] = (shown[0] if shown else "") + MASK
    if name == UNREADABLE:
        entry["problem"] = _QUOTED_BYTES.sub(MASK, entry["problem"])
    if name in (UNKNOWN, UNREADABLE) and entry.get("body") and may_be_from_client:
        entry["body"] = MASK  # nobody can say that it holds no secret
    return entry
