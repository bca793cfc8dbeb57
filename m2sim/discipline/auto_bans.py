"""Counts kicks, and says when they add up to a ban."""

from collections import OrderedDict
from collections.abc import Callable

from m2sim.addresses import client_address, limit_key
from m2sim.discipline.host import OPERATOR
from m2sim.language import Text
from m2sim.settings.model import Settings
from m2sim.storage.bans import Ban, BanKind
from m2sim.storage.history import KickRecord

MAX_COUNTED = 50_000  # beyond this, whoever was kicked longest ago is forgotten
BY = "automatic"

_REASON = Text("kicked {count} times, last for {reason}", "被踢出 {count} 次，最近一次是 {reason}")


class AutoBans:
    def __init__(self, key_of: Callable[[str], str]) -> None:
        self._key_of = key_of  # which names are one
        self._dates_s: OrderedDict[tuple[BanKind, str], list[float]] = OrderedDict()

    def count(self, kick: KickRecord, settings: Settings) -> Ban | None:
        """The ban that this kick earns, if any. The count then starts again."""
        rules, evidence = settings.discipline, kick.evidence
        if not (rules.auto_ban_kicks and evidence.kicked) or evidence.reason == OPERATOR:
            return None
        kind, value = self._offender(kick, rules.auto_ban_by)
        key, since_s = (kind, self._key_of(value)), kick.date_s - rules.auto_ban_window_ms / 1000
        dates_s = [*(s for s in self._dates_s.pop(key, ()) if s > since_s), kick.date_s]
        if len(dates_s) < rules.auto_ban_kicks:
            self._dates_s[key] = dates_s
            if len(self._dates_s) > MAX_COUNTED:
                self._dates_s.popitem(last=False)
            return None
        reason = _REASON(settings.protocol.language, count=len(dates_s), reason=evidence.reason)
        ends_s = kick.date_s + rules.auto_ban_ms / 1000
        return Ban(None, kind, value, reason, BY, kick.date_s, ends_s)

    def _offender(self, kick: KickRecord, by: BanKind) -> tuple[BanKind, str]:
        """Anyone can claim an account without a cert, so only a proved one is banned."""
        match by:
            case "account" if kick.certified:
                return "account", kick.account
            case "address" if client_address(kick.address):
                return "address", limit_key(kick.address)
        return "character", kick.evidence.player
