"""The guard as a host of `discipline`: who is online, whom bans keep out, and what is recorded."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from gate.tunnels import call_at
from m2sim.discipline import OPERATOR, Discipline, Player
from m2sim.dismissal import BY_OPERATOR, KICKED, Dismissal
from m2sim.guard import Guard, Offence
from m2sim.guard.phases import ENDED, IN_GAME, Phase
from m2sim.guard.session import GuardSession
from m2sim.runtime.process import now_ms
from m2sim.settings.model import Settings
from m2sim.storage.history import KickRecord
from m2sim.storage.store import Store


class GuardHost:
    def __init__(self, store: Store, settings: Settings) -> None:
        self.on_offence: list[Callable[[Offence], None]] = []
        self.guard = Guard(settings, self._record, call_at)
        self.guard.find_ban = self._find_ban
        self.discipline = Discipline(self, store, settings, may_ban=_may_ban)
        self._bans = store.bans

    def online(self) -> Iterable[Player]:
        return (_player_of(it) for it in list(self.guard.sessions) if it.phase not in ENDED)

    def turn_away(self, player: Player, dismissal: Dismissal) -> None:
        player.session.dismiss(dismissal, now_ms())

    def kick(self, player: Player) -> None:
        language = self.guard.settings.protocol.language
        evidence = player.session.evidence(OPERATOR, BY_OPERATOR.en, now_ms())
        self.discipline.record(player, evidence)
        self.turn_away(
            player, Dismissal(OPERATOR, KICKED, reason=OPERATOR, rule=BY_OPERATOR(language))
        )

    def apply(self, settings: Settings) -> int:
        """Put these settings and the exemptions into force. Returns how many that closed."""
        kicks = self.guard.counts.kicks
        self.guard.apply(settings, now_ms())
        return self.guard.counts.kicks - kicks

    def _find_ban(self, name: str, account: str, address: str) -> Dismissal | None:
        ban = self._bans.find(name, [account], address)
        return ban.dismissal() if ban else None

    def _record(self, offence: Offence) -> None:
        """Anyone can claim a name, so the history has only those that the server has confirmed."""
        for listener in self.on_offence:
            listener(offence)
        assert offence.evidence
        name, account, evidence = offence.character, offence.account, offence.evidence
        if name and not offence.confirmed:
            claim = f"The login line claimed {name!r}, which the server had not accepted."
            evidence = replace(evidence, player="", rule=f"{evidence.rule} {claim}")
            name = account = ""
        player = Player(0, name, account, bool(account), offence.address, None)
        self.discipline.record(player, evidence)


def _player_of(session: GuardSession) -> Player:
    it, is_confirmed = session.judge.character, session.phase is Phase.CONFIRMED
    id = session.id if session.has_entered or session.phase in IN_GAME else 0
    return Player(id, it.name, it.account, is_confirmed, session.address, session)


def _may_ban(kick: KickRecord) -> bool:
    """A client that we cannot read may be honest, and an unproved login may be anybody's."""
    return kick.certified and kick.evidence.reason != "unreadable"
