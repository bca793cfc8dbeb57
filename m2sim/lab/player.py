"""One player in a trial: their connections, the stalls and resets on those, and their tally."""

from functools import partial

from m2sim.client import events
from m2sim.client.bots.behaviours import BotFactory
from m2sim.lab.cheats import Reconnector
from m2sim.lab.honest import Stock
from m2sim.lab.host import Host
from m2sim.lab.network import Lag
from m2sim.lab.site import SimulatedClient
from m2sim.settings.lab import Profile

MEAN_RESET_MS = 300_000
RETRY_MS = 3000


class SimulatedPlayer:
    """They dial again whenever their connection ends, until they rest or leave."""

    def __init__(
        self, host: Host, profile: Profile, name: str, behaviour: BotFactory, step_ms: int
    ) -> None:
        self._host = host
        self._clock, self._random = host.site.clock, host.site.random
        self._profile = profile
        self._new_bot = lambda state: behaviour(state, self._random, step_ms)
        self._clock_rate = 1 + profile.drift * self._random.choice((1, 1, -1))
        self._cheating_since_ms: float | None = None
        self._is_resting = False
        self.name = name
        self.longest_delay_ms = 0
        self.tally = host.referee.tallies[name]
        self.tally.players = 1
        self._dial()
        host.welcome(self.client)
        if profile.resets and self.tally.is_honest:
            self._reset_later()

    def count_a_second(self) -> None:
        if self.client.is_connected and self.client.state.is_playing:
            self.tally.played_ms += 1000

    def accused(self) -> None:
        tally = self.tally
        self._take_notes()
        tally.kicks += 1
        tally.accused = 1
        if self._cheating_since_ms is not None and not tally.catch_times_ms:
            tally.catch_times_ms.append(round(self._clock.now_ms - self._cheating_since_ms))
        if not tally.is_honest:
            self._clock.after(self._host.cheats_stay_ms, self.leave)

    def rest(self) -> None:
        """Stop acting and stop the network faults, but stay connected."""
        self._take_notes()
        self._is_resting, self.client.bot = True, None
        self._lag.stop()

    def leave(self) -> None:
        self.rest()
        self.client.hang_up()

    def _take_notes(self) -> None:
        """Keep what this connection and its bot know, since the next ones start afresh."""
        client = self.client
        if self._cheating_since_ms is None and client.bot:
            self._cheating_since_ms = client.bot.cheating_since_ms
            self.tally.cheaters = int(self._cheating_since_ms is not None)
        delays_ms = client.up.longest_delay_ms, client.down.longest_delay_ms
        self.longest_delay_ms = max(self.longest_delay_ms, *delays_ms)

    def _dial(self) -> None:
        host = self._host
        client = self.client = SimulatedClient(host.site, self.name, self._profile, self._new_bot)
        self._lag = Lag(self._clock, self._random, self._profile, client.up, client.down)
        client.on_event = partial(self._on_event, client)
        client.on_end = partial(self._on_end, client)
        client.on_damage = lambda error: host.referee.fail(f"{self.name} got a bad frame: {error}")
        if client.bot and client.bot.is_honest:
            self.tally.is_honest, client.clock_rate = True, self._clock_rate

    def _redial(self, ended: SimulatedClient) -> None:
        if ended is self.client and not self._is_resting:
            self._take_notes()
            self._dial()

    def _on_event(self, client: SimulatedClient, event: events.Event) -> None:
        if type(event) is events.Answer:
            self._host.referee.answer_arrived(client, accepted=event.accepted)
            bot = client.bot
            if isinstance(bot, Reconnector) and bot.move_count >= bot.MOVES_PER_CONNECTION:
                client.hang_up()
                self._redial(client)
        elif type(event) is events.MapEntered and isinstance(client.bot, Stock):
            client.bot.cut_step_short()
            client.poll()

    def _on_end(self, client: SimulatedClient) -> None:
        # A gate that is holding its clients back refuses newcomers.
        is_refusal = self._profile.m2_overload_ms and not client.state.id
        if self.tally.is_honest and not (self.tally.accused or is_refusal):
            reason = client.state.dismissal or "the gate gave no reason"
            self._host.referee.fail(f"{self.name} was sent away: {reason}")
        self._clock.after(RETRY_MS, self._redial, client)

    def _reset_later(self, wait_ms: int = 0) -> None:
        wait_ms += 1 + int(self._random.expovariate(1 / MEAN_RESET_MS))
        self._clock.after(wait_ms, self._reset)

    def _reset(self) -> None:
        if not self._is_resting:
            # The gate may find out only after the player is back, which makes that a second login.
            clock, random = self._clock, self._random
            self.client.cut()
            clock.after(random.randint(1000, 10_000), self.client.notify_gate)
            clock.after(back_ms := random.randint(1000, 3000), self._redial, self.client)
            self._reset_later(back_ms)
