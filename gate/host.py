"""The guard as a host of `discipline`, and what its page shows of the players."""

from collections.abc import Callable, Iterable, Sequence

from gate.front import Front
from gate.tunnels import call_at
from m2sim.admin.requests import Json
from m2sim.discipline import Discipline, Player
from m2sim.dismissal import Dismissal
from m2sim.guard import Guard, Offence
from m2sim.settings.model import Settings
from m2sim.storage.store import Store


class GuardHost:
    def __init__(self, store: Store, settings: Settings, fronts: Sequence[Front]) -> None:
        self.on_offence: list[Callable[[Offence], None]] = []
        self.guard = Guard(settings, self._record, call_at)
        self.discipline = Discipline(self, store, settings)
        self.last_closed = 0

    def _record(self, offence: Offence) -> None:
        for listener in self.on_offence:
            listener(offence)

    def online(self) -> Iterable[Player]:
        return ()

    def turn_away(self, player: Player, dismissal: Dismissal) -> None: ...

    def kick(self, player: Player) -> None: ...

    def exempt_by(self, covers: Callable[[str, str], bool]) -> None: ...

    def apply(self, settings: Settings) -> None:
        self.guard.settings = settings

    def would_close(self, settings: Settings) -> int:
        return 0

    def describe_player(self, player: Player) -> Json:
        return {}

    detail_player = describe_player

    def urgency(self, player: Player) -> float:
        return 0

    def describe_now(self) -> Json:
        names = "connections", "players", "understood", "unreadable", "held"
        return dict.fromkeys(names, 0) | {"held_players": [], "counts": {"offences": {}}}

    async def describe_pace(self) -> Json:
        histograms: Json = {"moves": [], "blows": []}
        return {"bin_ms": 50, "step_ms": 600, "histograms": histograms, "total": 0, "would_hit": []}
