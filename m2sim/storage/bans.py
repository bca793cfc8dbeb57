"""Bans, and the list in memory that every login is held against."""

import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from ipaddress import ip_network
from typing import Any, Literal, NamedTuple

from m2sim.addresses import AddressRange, Network, client_address
from m2sim.dismissal import Dismissal
from m2sim.errors import UserError
from m2sim.language import Text
from m2sim.names import MAX_NAME_CHARACTERS, exact_key, name_key
from m2sim.protocol.text import to_gbk
from m2sim.storage.history import iso_date, readable_date

BanKind = Literal["character", "account", "address"]
_Key = tuple[BanKind, str | Network]

MAX_REASON_CHARACTERS = 200
MAX_DURATION_S = 100 * 365 * 86_400
_UNITS_S = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 7 * 86_400}

_BANNED = {
    "character": Text("This character is banned", "此角色已被封禁 (banned)"),
    "account": Text("This account is banned", "此账号已被封禁 (banned)"),
    "address": Text("Your address is banned", "你的 IP 地址已被封禁 (banned)"),
}
_UNTIL = Text(" until {ends}", "，{ends} 解封")
_FULL_STOP = Text(".", "。")
_BAD_NAME = Text(
    "a name to ban has 1 to {most} visible characters.", "要封禁的名字应有 1 到 {most} 个可见字符。"
)
_LONG_REASON = Text("a ban's reason has {most} characters at most.", "封禁原因最多 {most} 个字符。")
_BAD_DURATION = Text(
    "a ban lasts more than 0 s and up to 100 years, or has no end.",
    "封禁时长应大于 0 秒且不超过 100 年，或不设期限。",
)
_ADDRESS_AS_NAME = Text(
    "{value} looks like an address, and nobody is known by that name. Give it as an address.",
    "{value} 看起来是 IP 地址，而且没有叫这个名字的角色或账号。请改选 IP 地址。",
)
_BECAUSE = Text(" Reason: {reason}", "原因：{reason}")


class Ban(NamedTuple):
    id: int | None  # negative if the database refused it. None in a file, or until it is stored
    kind: BanKind
    value: str
    reason: str
    by: str
    date_s: float  # Unix time
    ends_s: float | None = None
    until_restart: bool = False

    def __str__(self) -> str:
        ends = f" until {readable_date(self.ends_s)}" if self.ends_s else ""
        reason = self.reason and f" ({self.reason})"
        return f"{self.kind} {self.value}{ends}{' until restart' * self.until_restart}{reason}"

    def to_json(self) -> dict[str, Any]:
        fields = {**self._asdict(), self.kind: self.value, "date": iso_date(self.date_s)}
        del fields["date_s"], fields["ends_s"]
        return {**fields, "ends": self.ends_s and iso_date(self.ends_s)}

    def is_in_force(self, now_s: float) -> bool:
        return self.ends_s is None or now_s < self.ends_s

    def targets(self) -> list[_Key]:
        if self.kind == "address":
            return [(self.kind, network) for network in AddressRange.parse(self.value).networks]
        return [(self.kind, name_key(self.value))]

    def dismissal(self) -> Dismissal:
        parts = [_BANNED[self.kind], *[_UNTIL] * bool(self.ends_s), _FULL_STOP]
        text = Text(*map("".join, zip(*parts, *[_BECAUSE] * bool(self.reason), strict=True)))
        return Dismissal("banned", text, ends=readable_date(self.ends_s or 0), reason=self.reason)


def new_ban(
    kind: BanKind, value: str, *, by: str, reason: str = "", duration_s: float | None = None
) -> Ban:
    """One that starts now. Raises UserError for whatever an operator may have mistyped."""
    if kind == "address":
        value = AddressRange.parse(value).text
    else:
        value = _tidy(value)
        if not name_key(value) or len(value) > MAX_NAME_CHARACTERS:
            raise UserError(_BAD_NAME.cause(most=MAX_NAME_CHARACTERS))
    reason = " ".join(reason.split())
    if len(reason) > MAX_REASON_CHARACTERS:
        raise UserError(_LONG_REASON.cause(most=MAX_REASON_CHARACTERS))
    to_gbk(reason, "the reason")
    if duration_s is not None and not 0 < duration_s <= MAX_DURATION_S:
        raise UserError(_BAD_DURATION.cause())
    now_s = time.time()
    return Ban(None, kind, value, reason, by, now_s, duration_s and now_s + duration_s)


def refuse_an_address(kind: BanKind, value: str) -> None:
    """For a name that nobody is known to have. If it is an address, its ban would hit nobody."""
    if kind == "address":
        return
    text = name_key(value).replace("。", ".")  # as a Chinese keyboard types it
    if not re.match(r"([0-9]{1,3}\.){3}", text):  # which may go on with a port, or a typing slip
        try:
            AddressRange.parse(text)
        except UserError:
            return
    raise UserError(_ADDRESS_AS_NAME.cause(value=value))


def _tidy(name: str) -> str:
    return "".join(filter(str.isprintable, " ".join(name.split())))


def parse_duration_s(text: str) -> float:
    if not (found := re.fullmatch(r"([0-9]{1,10}(?:\.[0-9]+)?) *([smhdw])", text.strip().lower())):
        raise UserError(f"{text!r} is not a duration. Write it like 45s, 30m, 12h, 7d or 2w.")
    return float(found[1]) * _UNITS_S[found[2]]


class BanList:
    """A look-up costs the same however many bans there are."""

    def __init__(self, bans: Iterable[Ban] = (), now_s: Callable[[], float] = time.time) -> None:
        self._now_s = now_s
        self._bans: dict[Ban, None] = {}  # oldest first
        self._by_key: dict[_Key, list[Ban]] = {}
        self._prefixes: set[tuple[int, int]] = set()  # the IP version and length of each network
        for ban in bans:
            self.add(ban)

    def __iter__(self) -> Iterator[Ban]:
        """Those in force, newest first."""
        now_s = self._now_s()
        return (ban for ban in reversed(self._bans) if ban.is_in_force(now_s))

    def add(self, ban: Ban) -> None:
        if ban not in self._bans:
            self._bans[ban] = None
            for kind, key in ban.targets():
                self._by_key.setdefault((kind, key), []).append(ban)
                if not isinstance(key, str):
                    self._prefixes.add((key.version, key.prefixlen))

    def discard(self, ban: Ban) -> None:
        if ban in self._bans:
            del self._bans[ban]
            for key in ban.targets():
                self._by_key[key].remove(ban)
                if not self._by_key[key]:
                    del self._by_key[key]

    def trim(self, most: int) -> None:
        """Drop the oldest beyond that many."""
        while len(self._bans) > most:
            self.discard(next(iter(self._bans)))

    def against(
        self, character: str = "", accounts: Sequence[str] = (), address: str = ""
    ) -> list[Ban]:
        """The bans in force against any of these."""
        if not self._bans:
            return []
        keys: list[_Key] = [("character", name_key(character))]
        keys += (("account", name_key(account)) for account in accounts)
        if self._prefixes and (ip := client_address(address)):
            lengths = (length for version, length in self._prefixes if version == ip.version)
            keys += (("address", ip_network((ip, length), strict=False)) for length in lengths)
        bans = (ban for key in keys if key[1] for ban in self._by_key.get(key, ()))
        return [ban for ban in bans if ban.is_in_force(self._now_s())]

    def find(
        self, character: str = "", accounts: Sequence[str] = (), address: str = ""
    ) -> Ban | None:
        return _longest(self.against(character, accounts, address))

    def overlapping(self, networks: Iterable[Network]) -> list[Ban]:
        """The bans in force against any address in these."""
        found: dict[Ban, None] = {}
        for network in networks:
            for (_, key), bans in self._by_key.items():
                if not isinstance(key, str) and (
                    key.network_address in network or network.network_address in key
                ):
                    found |= dict.fromkeys(bans)
        return [ban for ban in found if ban.is_in_force(self._now_s())]


def _longest(bans: Iterable[Ban]) -> Ban | None:
    return max(bans, key=lambda ban: ban.ends_s or float("inf"), default=None)


def _spells(ban: Ban, names: Iterable[str]) -> bool:
    """What an operator types loses its odd spaces, and must still hit the name that has them."""
    return any(exact_key(ban.value) in (exact_key(it), exact_key(_tidy(it))) for it in names)


class Bans:
    """Every ban, by where it comes from. Each list is replaced whole when it is read again.

    At our M2, names that look alike are one player's. On another server they may be two players',
    so with `exact_names` a ban hits only the name that it spells.
    """

    def __init__(self, stored: BanList, *, exact_names: bool = False) -> None:
        self.exact_names = exact_names
        # These ended with the last run, but a full disk may keep them in the database.
        self.lapsed = [ban for ban in stored if ban.until_restart]
        self.replace_stored(stored)
        self.unsaved = BanList()  # automatic ones, which hold before the disk has them
        self.listed = BanList()  # the lines of the world folder's Deny*List.txt

    def replace_stored(self, stored: BanList) -> None:
        for ban in self.lapsed:
            stored.discard(ban)
        self.stored = stored  # the database's

    def __iter__(self) -> Iterator[Ban]:
        for bans in (self.unsaved, self.stored, self.listed):
            yield from bans

    def against(
        self, character: str = "", accounts: Sequence[str] = (), address: str = ""
    ) -> list[Ban]:
        lists = (self.stored, self.unsaved, self.listed)
        bans = [ban for each in lists for ban in each.against(character, accounts, address)]
        if self.exact_names:
            names = {"character": [character], "account": accounts}
            return [ban for ban in bans if ban.kind == "address" or _spells(ban, names[ban.kind])]
        return bans

    def overlapping(self, addresses: AddressRange) -> list[Ban]:
        lists = (self.stored, self.unsaved, self.listed)
        return [ban for each in lists for ban in each.overlapping(addresses.networks)]

    def sharing(self, ban: Ban) -> list[Ban]:
        """The bans in force against its name, or against any of its addresses."""
        if ban.kind == "address":
            return self.overlapping(AddressRange.parse(ban.value))
        return self.against(ban.value) if ban.kind == "character" else self.against("", [ban.value])

    def hits(self, ban: Ban) -> Callable[[str, str, str], bool]:
        """A test of whether that one ban hits a character with an account and an address."""
        alone = Bans(BanList([ban._replace(until_restart=False)]), exact_names=self.exact_names)
        return lambda character, account, address: bool(alone.find(character, [account], address))

    def find(
        self, character: str = "", accounts: Sequence[str] = (), address: str = ""
    ) -> Ban | None:
        """Of the bans in force against any of these, the one that ends last."""
        return _longest(self.against(character, accounts, address))

    def check(self, character: str = "", accounts: Sequence[str] = (), address: str = "") -> None:
        """Raises Dismissal if any of these is banned."""
        if ban := self.find(character, accounts, address):
            raise ban.dismissal()
