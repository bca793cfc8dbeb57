"""Whatever Eve sends through `pace`, the server takes no more than the bound, and Bob plays on.

For a long run: ANY_BYTES_SEEDS=5000 pytest tests/lab/test_any_bytes.py
"""

import os
from random import Random

from m2sim.lab.fighters import VICTIM, Victim
from m2sim.lab.guard_host import GuardHost
from m2sim.lab.host import Experiment
from m2sim.lab.plans import Plan
from m2sim.lab.player import SimulatedPlayer
from m2sim.lab.profiles import LAN
from m2sim.lab.site import SimulatedClient, WireBot
from m2sim.lab.stand_in_m2 import NAME_BYTES
from m2sim.lab.stock import ANIMATIONS_MS, BLOWS_MS, MOVES
from m2sim.protocol import CLASSIC, CM, OPENMIR2
from m2sim.protocol.records import cell_recog
from m2sim.settings.model import Settings

SEEDS = range(int(os.environ.get("ANY_BYTES_SEEDS", "120")))
PLAY_MS = 15_000

# Bob's and Eve's. Each pair is two players to the server.
NAMES = (
    ("Bob", "Eve"),
    ("無名", "烵名"),
    ("Ａ名", "ａ名"),
    ("Bob", "Bоb"),
    ("Bob", "BobbyFourteen1"),
)
STYLES = sorted(MOVES), [CM.RUN], [CM.HORSERUN], list(BLOWS_MS), [CM.SPELL], list(ANIMATIONS_MS)
ODD_BYTES = b"#!*+/0129;<{|\0\xff \r\n"


class Eve(WireBot):
    """One connection's bytes: real frames, of which a share is bent, cut and timed anyhow."""

    is_honest = False

    def __init__(self, state, random, victim):
        super().__init__(state, random)
        state.receive = lambda data: []  # she answers nothing
        self.victim = victim
        self.counter, self.x = random.randrange(10), 1000

    def log_in(self, name, write):
        self.name = name

    def poll(self, now_ms):
        return 2 * PLAY_MS

    def script(self):
        """Each write, and the wait after it."""
        random = self.random
        # The guard closes at the first thing that is not plain, so most scripts have few.
        odd_opening, odd_share = random.choice((0, 0, 0.7)), random.choice((0, 0, 0.01, 0.1, 0.6))
        while random.random() < odd_opening / 1.5:
            yield self.bent(self.login(random.choice((self.victim, self.name))), 0.7), 0
        opener = self.victim if random.random() < 0.1 else self.name
        yield self.bent(self.login(opener, odd_opening), odd_opening / 3), random.choice((0, 200))
        yield self.framed(CLASSIC.header(CM.LOGINNOTICEOK, 0, 0, 0, 0)), random.choice((0, 0, 900))
        kinds, gaps_ms = random.choice(STYLES), random.choice(([0, 900], [30], [100], [0, 300]))
        while True:
            count = random.choice((1, 1, 1, 2, 5, 20))
            data = b"".join(self.bent(self.message(kinds), odd_share) for _ in range(count))
            while random.random() < 0.2:
                cut = random.randrange(len(data) + 1)
                yield data[:cut], random.choice((0, 1, 20, 120, 2000))
                data = data[cut:]
            yield data, random.choice(gaps_ms)

    def login(self, name, odd_share=0.5):
        random, dialect = self.random, CLASSIC
        name = "".join(random.choice((c, c.swapcase())) if c.isascii() else c for c in name)
        if len(name) == NAME_BYTES and random.random() < 0.5:  # the server reads no more of it
            name += str(random.randrange(1000))
        fields = [random.choice(("guest", "GUEST")), name, "2", "120040918", "9"]
        while random.random() < odd_share:
            at = random.randrange(len(fields))
            match random.randrange(6):
                case 0:
                    fields.insert(at, "/" * random.choice((0, 1, 200)))
                case 1:
                    fields.insert(at, random.choice((self.victim, self.name, "guest", "2")))
                case 2:
                    fields[at] += random.choice(("\0", " ", "0", "\\", f"\0/{self.victim}"))
                case 3:
                    fields = ["a", name]
                case 4:
                    del fields[at + 1 :]
                case 5:
                    dialect = OPENMIR2
        return self.framed(dialect.encode_text("**" + "/".join(fields)))

    def message(self, kinds):
        """A plain frame."""
        random, chance, body = self.random, self.random.random(), b""
        if chance < 0.003:
            return self.login(self.victim, 0)
        if chance < 0.03:
            return b"*"
        if chance < 0.06:
            body = b"<" * random.choice((1, 40, 40, 3000, 7500))
        kind = random.choice(kinds)
        if chance > 0.9:
            kind = random.choice((CM.BUTCH, CM.LOGINNOTICEOK, 0x0B00, random.randrange(3000, 3040)))
        self.x += random.choice((1, 2, 3, -2))
        recog = random.choice(
            (cell_recog(self.x, 100), random.randrange(8), random.getrandbits(31))
        )
        dialect = OPENMIR2 if random.random() < 0.02 else CLASSIC
        param = random.choice((0, 0, random.getrandbits(16)))
        return self.framed(dialect.header(kind, recog, param, random.randrange(32), 0) + body)

    def framed(self, payload):
        if self.random.random() > 0.02:
            self.counter = (self.counter + 1) % 10
        return b"#%d%b!" % (self.counter, payload)

    def bent(self, data, share):
        random = self.random
        while random.random() < share:
            at, odd = random.randrange(len(data) + 1), bytes([random.choice(ODD_BYTES)])
            match random.randrange(8):
                case 0:
                    data = data[:at] + odd + data[at:]
                case 1:
                    data = data[:at] + odd + data[at + 1 :]
                case 2:  # too short, but it uses up the counter
                    data = data[: random.randrange(2, 18)] + b"!" + random.choice((b"", data))
                case 3:  # the server completes this header from the frame before
                    primer = self.framed(CLASSIC.header(0x0B00, 0, 0, 0, 0))
                    data = primer + self.framed(data[2:9] + b"0" * 9)
                case 4:  # characters above the alphabet wrap round
                    data = data[:2] + bytes(byte + 64 & 255 for byte in data[2:-1]) + b"!"
                case 5:
                    data = b"#" + odd + data[2:]
                case 6:
                    data = data[:at] + b"*" + data[at:] + b"*"
                case 7:
                    data = random.randbytes(random.choice((1, 20, 300))) + data
        return data


def play(seed):
    """Returns all that went wrong, and how many steps the server took of Eve."""
    random = Random(seed)
    bob, eve = random.choice(NAMES)
    host = type("Host", (GuardHost,), {"names": {VICTIM: bob}})(
        Experiment(GuardHost, None, Settings()),
        Plan(LAN, seed, 0, "pace", 1, 1),
        attack_mode=random.choice(("report", "pace")),
    )
    clock, referee = host.site.clock, host.referee
    eve_tally = referee.tallies[eve]
    referee.on_accusation = lambda it: it.player == eve or referee.fail(it.sentence)

    def dial():
        client = SimulatedClient(host.site, eve, LAN, lambda state: Eve(state, random, bob))
        script = client.bot.script()
        go_on(client, script, clock.now_ms + random.choice((100, 700, 2000, PLAY_MS, PLAY_MS)))

    def go_on(client, script, end_ms):
        if client.is_connected and clock.now_ms < end_ms:
            data, wait_ms = next(script)
            client.up.write(data)
            clock.after(wait_ms, go_on, client, script, end_ms)
        else:
            client.hang_up()
            clock.after(random.choice((10, 300)), dial)

    for _ in range(random.choice((1, 1, 2))):  # connections at once
        clock.after(random.randrange(3000), dial)
    clock.after(random.randrange(3000), SimulatedPlayer, host, LAN, bob, Victim, 600)
    clock.run(PLAY_MS)
    host.finish(())
    if referee.tallies[bob].refused or referee.tallies[bob].moves < (PLAY_MS - 4000) // 600:
        referee.fail(f"{bob} lost moves")
    return referee.broken, eve_tally.moves - eve_tally.refused


def test_no_bytes_get_eve_ahead_or_harm_bob():
    results = {seed: play(seed) for seed in SEEDS}
    assert {seed: broken[0] for seed, (broken, _) in results.items() if broken} == {}
    assert sum(steps > 15 for _, steps in results.values()) > len(SEEDS) / 4, "she got in"
