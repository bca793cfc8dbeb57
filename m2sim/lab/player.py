"""One player in a trial: their connections, the stalls and resets on those, and their tally."""

from functools import partial

from m2sim.client import events
from m2sim.client.bots.behaviours import BotFactory
from m2sim.lab.cheats import Reconnector
from m2sim.lab.cluster import SimulatedClient, SimulatedCluster
from m2sim.lab.invariants import Invariants, Odometer
from m2sim.lab.network import Lag
from m2sim.lab.tally import Tally
from m2sim.settings.lab import Profile

MEAN_RESET_MS = 300_000
RETRY_MS = 3000


class SimulatedPlayer:
    def __init__(
        self,
        cluster: SimulatedCluster,
        invariants: Invariants,
        profile: Profile,
        name: str,
        behaviour: BotFactory,
        step_ms: int,
    ) -> None:
        self._cluster = cluster
        self._invariants = invariants
        self._profile = profile
        self._behaviour = behaviour
        self._step_ms = step_ms
        self._clock_rate = 1 + profile.drift * cluster.random.choice((1, 1, -1))
        self._cheating_since_ms: float | None = None
        self.name = name
        self.odometer = Odometer(step_ms)
        self.is_playing = True
        self._was_kicked = False  # and has not been told yet
        self._open_connection()
        self.tally = Tally(self.is_honest)
        if profile.resets and self.is_honest:
            self._reset_later()

    def accused(self, now_ms: int, *, kicked: bool) -> None:
        self.tally.kicks += 1
        self._was_kicked = kicked
        since_ms = self._cheating_since()
        if since_ms is not None and not self.tally.catch_times_ms:
            self.tally.catch_times_ms.append(round(now_ms - since_ms))
        if not self.is_honest:
            self.leave()

    def rest(self) -> None:
        """Stop acting and stop the network faults, but stay connected."""
        if self.is_playing:
            self.tally.cheaters = int(self._cheating_since() is not None)
            self.tally.steps_gained = self.odometer.most_ahead - 1 if self.tally.moves else 0
            self.is_playing, self.client.bot = False, None
            self._lag.stop()
            self._note_delays()

    def leave(self) -> None:
        self.rest()
        self.client.hang_up()

    def _cheating_since(self) -> float | None:
        if self._cheating_since_ms is None and self.client.bot:
            self._cheating_since_ms = self.client.bot.cheating_since_ms
        return self._cheating_since_ms

    def _connect(self) -> None:
        if self.is_playing:
            self._note_delays()
            self._open_connection()

    def _note_delays(self) -> None:
        delays_ms = self.client.up.longest_delay_ms, self.client.down.longest_delay_ms
        self.tally.longest_delay_ms = max(self.tally.longest_delay_ms, *delays_ms)

    def _open_connection(self) -> None:
        cluster = self._cluster
        client = self.client = SimulatedClient(cluster, self.name, self._profile)
        self._lag = Lag(cluster.clock, cluster.random, self._profile, client.up, client.down)
        client.bot = self._behaviour(client.state, cluster.random, self._step_ms)
        client.on_event = partial(self._on_event, client)
        self.is_honest = client.bot.is_honest
        if self.is_honest:
            client.clock_rate = self._clock_rate

    def _on_event(self, client: SimulatedClient, event: events.Event) -> None:
        if isinstance(event, events.Answer):
            self._invariants.answer_arrived(client, accepted=event.accepted)
            bot = client.bot if client.is_connected else None
            if isinstance(bot, Reconnector) and bot.move_count >= bot.MOVES_PER_CONNECTION:
                self._cheating_since()  # keeps the time, which the next bot will not know
                client.hang_up()
                self._connect()
        elif isinstance(event, events.Dismissed) and self.is_honest:
            # A gate that is holding its clients back refuses newcomers.
            if self._was_kicked or (self._profile.m2_overload_ms and not client.state.id):
                self._was_kicked = False
                self._cluster.clock.after(RETRY_MS, self._connect_again, client)
            else:
                self._invariants.fail(f"{self.name} was sent away: {event.reason}")

    def _connect_again(self, dismissed: SimulatedClient) -> None:
        if self.client is dismissed:
            self._connect()

    def _reset_later(self, wait_ms: int = 0) -> None:
        wait_ms += 1 + int(self._cluster.random.expovariate(1 / MEAN_RESET_MS))
        self._cluster.clock.after(wait_ms, self._reset)

    def _reset(self) -> None:
        if self.is_playing:
            # The gate may find out only after the player is back, which makes that a second login.
            clock, random = self._cluster.clock, self._cluster.random
            self.client.cut()
            clock.after(random.randint(1000, 10_000), self.client.notify_gate)
            clock.after(back_ms := random.randint(1000, 3000), self._connect)
            self._reset_later(back_ms)
