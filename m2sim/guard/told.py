"""What the server has told one client about how fast it may act.

A client obeys what it has heard, and lag can delay that. So a word that allows more counts at once,
and one that allows less only after `anticheat.stale_ms`. Where the server has said nothing, we
assume whatever lets the client go fastest. That is only a guess, which the client never believed,
so what the server says as the player enters replaces it at once. Otherwise each login would pay.
"""

from m2sim.protocol import SM, Message
from m2sim.protocol.dialects import Dialect
from m2sim.protocol.server_config import attack_times

# The stock client's formula for the time from blow to blow
STOCK_TIMES_MS = 1400, 60, 500  # as `attack_times` gives them, until the server sends its own
LEVEL_MS, MOST_FOR_LEVEL_MS, MOST_OFF_MS = 14, 370, 800

ENTRY_MS = 5000  # from SM_LOGON: the server has said it all by then

_ABILITY_BYTES = 40, 50  # the two records that we know. Both begin with the level


class Lenient:
    """A cost as the client may still believe it to be: the least of late."""

    __slots__ = ("_earlier", "latest")

    def __init__(self, cost: int) -> None:
        self.latest = cost
        self._earlier: dict[int, int] = {}  # each cost, and until when it may be believed

    def tell(self, cost: int, heard_ms: int) -> None:
        if cost > self.latest:
            self._earlier[self.latest] = max(heard_ms, self._earlier.get(self.latest, 0))
        self.latest = cost

    def at(self, now_ms: int) -> int:
        if self._earlier:
            self._earlier = {cost: ms for cost, ms in self._earlier.items() if ms >= now_ms}
        return min((self.latest, *self._earlier))

    def credit_freeze(self, now_ms: int, frozen_ms: int) -> None:
        self.at(now_ms - frozen_ms)
        self._earlier = {cost: ms + frozen_ms for cost, ms in self._earlier.items()}


class Told:
    __slots__ = (
        "_level",
        "_said",
        "_speed",
        "_times_ms",
        "blow_ms",
        "dismounted_ms",
        "entered_ms",
        "on_foot",
        "spell_ms",
    )

    def __init__(self) -> None:
        self.entered_ms = 0
        self.dismounted_ms: int | None = None  # when it was last told so
        self._said: set[int] = set()  # idents
        self._times_ms = STOCK_TIMES_MS
        self._level: int | None = None
        self._speed: int | None = None
        self.on_foot = Lenient(True)
        self.blow_ms = Lenient(self._blow_ms())
        self.spell_ms = Lenient(self._times_ms[2])

    def take(
        self, message: Message, dialect: Dialect, now_ms: int, stale_ms: int, *, is_own: bool
    ) -> None:
        """`is_own`: it bears the player's id."""
        is_entry = message.ident not in self._said and now_ms < self.entered_ms + ENTRY_MS
        heard_ms = 0 if is_entry else now_ms + stale_ms
        match message.ident:
            case SM.FEATURECHANGED if is_own:
                is_on_foot = not message.series & 0xFF
                if is_on_foot and not self.on_foot.latest:
                    self.dismounted_ms = now_ms
                self.on_foot.tell(is_on_foot, heard_ms)
            case SM.CHARSTATUSCHANGED if is_own:
                self._speed = message.series
            case SM.ABILITY:
                record = dialect.decode(message.body)
                is_known = len(record) in _ABILITY_BYTES
                self._level = int.from_bytes(record[:2], "little") if is_known else None
            case dialect.server_config:
                self._times_ms = attack_times(dialect, message.body) or (0, 0, 0)
                self.spell_ms.tell(self._times_ms[2], heard_ms)
            case _:
                return
        self._said.add(message.ident)
        self.blow_ms.tell(self._blow_ms(), heard_ms)

    def _blow_ms(self) -> int:
        hit_ms, speed_ms, _ = self._times_ms
        level_ms = MOST_FOR_LEVEL_MS if self._level is None else self._level * LEVEL_MS
        items_ms = MOST_OFF_MS if self._speed is None else self._speed * speed_ms
        return max(hit_ms - min(min(level_ms, MOST_FOR_LEVEL_MS) + items_ms, MOST_OFF_MS), 0)

    def credit_freeze(self, now_ms: int, frozen_ms: int) -> None:
        for value in self.on_foot, self.blow_ms, self.spell_ms:
            value.credit_freeze(now_ms, frozen_ms)
