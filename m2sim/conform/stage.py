"""What a check is given: a mover, a witness, and places on their map.

Nothing is known of the server but its maps. So a check says what kind of place it needs, and the
nearest one is found from wherever the server has put the mover. Players who have been kicked are
logged in again when they are next needed.
"""

import asyncio
import secrets
import time
from collections.abc import Callable, Iterable, Sequence
from itertools import count
from typing import NamedTuple

from m2sim.client.errors import Disconnected, NavigationError
from m2sim.client.login import select_character
from m2sim.client.maps import ClientMaps
from m2sim.conform.player import Player, TappedWire
from m2sim.errors import UserError
from m2sim.paths import nearest
from m2sim.protocol.capture import Entry
from m2sim.protocol.dialects import Dialect
from m2sim.terrain import Cell, Grid
from m2sim.terrain.directions import ahead, chebyshev

SEARCHED_STEPS = 150  # how far a place may be
WATCHING_CELLS = 5  # so near, a witness sees any move that a check makes
MEETING_CELLS, MAX_GUESTS = 40, 24  # guests are tried in turn, until one starts that near
LOGIN_TRIES, LOGIN_PAUSE_S = 4, 3.0  # a server takes a while to let go of a character
TRAVEL_S = 240
SHOWN_ENTRIES = 40

STRAIGHT = 0, 2, 4, 6
DIAGONAL = 1, 3, 5, 7


class Failed(Exception):
    """The server broke the rule."""


class Skipped(Exception):
    """The check cannot be made."""


class Disturbed(Skipped):
    """Somebody got in the way, so another try may do."""


class Login(NamedTuple):
    account: str
    password: str
    character: str


class Target(NamedTuple):
    """With `logins`, one for each player, the address is a LoginGate's. Otherwise a game gate's."""

    host: str
    port: int
    dialect: Dialect
    maps: ClientMaps
    step_ms: int
    run_through: Callable[[str], frozenset[str]]  # whom a run may pass, on a map
    logins: Sequence[Login] = ()


def back(direction: int) -> int:
    return (direction + 4) % 8


def at(cell: Cell) -> str:
    return f"{cell[0]},{cell[1]}"


class Stage:
    mover: Player
    _searched: Grid  # by the latest `find`
    _taken: set[Cell]

    def __init__(self, target: Target) -> None:
        self.target = target
        self.marked_s = 0.0
        self._started_s = time.monotonic()
        self._witness: Player | None = None
        self._players: list[Player] = []  # of this check, with those who have left
        stem = f"Cf{secrets.token_hex(3)}"  # new, so that no earlier run has left them anywhere
        self._guest_names = (f"{stem}{number}" for number in count(1))
        self._cannot_walk = ""

    # Players

    async def open(self) -> None:
        self.mover = await self._log_in(0, "")
        if not self.mover.state.surroundings:
            raise UserError(
                f"the server starts players on the map {self.mover.map!r}, which the world lacks."
                " Give the server's own folder with --world."
            )

    async def begin_check(self) -> None:
        self._players = [it for it in self._players if it.is_online]
        self.mark()
        if not self.mover.is_online or not self.mover.state.surroundings:
            await self.log_in_afresh()

    def close(self) -> None:
        for player in self._players:
            player.wire.close()

    async def log_in_afresh(self) -> Player:
        self.mover = await self._log_in_again(0, self.mover)
        return self.mover

    async def _log_in_again(self, number: int, player: Player) -> Player:
        player.wire.close()
        for _ in range(LOGIN_TRIES):
            await asyncio.sleep(LOGIN_PAUSE_S)
            try:
                return await self._log_in(number, player.name)
            except Disconnected as error:
                cause = error
        raise Skipped(f"{player.name} cannot log in again: {cause}")

    async def _log_in(self, number: int, name: str) -> Player:
        host, port, dialect, maps, step_ms, _, logins = self.target
        if logins:
            account, password, name = logins[number]
            (host, port), cert = await select_character(
                host, port, dialect, name, account, password
            )
        else:
            name = name or next(self._guest_names)
            account, cert = name.lower(), 2
        self._players.append(player := Player(name, TappedWire(dialect, maps), step_ms))
        await player.wire.enter(host, port, name, account, cert)
        return player

    async def witness(self) -> Player:
        """A second player, near the mover."""
        witness = self._witness
        if witness and not witness.is_online:
            witness = await self._log_in_again(1, witness)
        try:
            witness = witness or await self._log_in(1, "")
            for _ in range(0 if self.target.logins else MAX_GUESTS):
                if self._distance(witness) <= MEETING_CELLS:
                    break
                witness.wire.close()
                witness = await self._log_in(1, "")
        except Disconnected as error:
            raise Skipped(f"a second player cannot log in: {error}") from None
        self._witness = witness
        if self._distance(witness) > WATCHING_CELLS:
            here = self.mover.cell
            cell, _ = self.find(
                "room for a second player",
                lambda it, _: chebyshev(it, here) == WATCHING_CELLS - 2,
                directions=[0],
            )
            await self.bring(witness, cell, within=2)
        return witness

    def _distance(self, other: Player) -> float:
        is_here = other.map == self.mover.map
        return chebyshev(other.cell, self.mover.cell) if is_here else float("inf")

    async def require_walking(self) -> None:
        """Or else a refusal would prove nothing."""
        if not (self._cannot_walk or self.mover.state.accepted_count):
            try:
                await self.legal_move(await self.go_to_open_ground(1, STRAIGHT), 1)
            except (Failed, Disconnected) as error:
                self._cannot_walk = f"the server lets nobody walk: {error}"
        if self._cannot_walk:
            raise Skipped(self._cannot_walk)

    # Places

    @property
    def grid(self) -> Grid:
        """The mover's map as its file has it, whatever they have guessed since."""
        if not (grid := self.target.maps.grid(self.mover.map)):
            raise Skipped(f"the mover is on the map {self.mover.map!r}, which the world lacks")
        return grid

    @property
    def cuts_corners(self) -> bool:
        return self.target.maps.cuts_corners(self.mover.map, self.grid)

    def find(
        self,
        what: str,
        fits: Callable[[Cell, int], object],
        directions: Iterable[int] = STRAIGHT,
    ) -> tuple[Cell, int]:
        """The nearest clear cell with a direction that fits. `fits` may use `is_clear`."""
        mover, grid, maps = self.mover, self.grid, self.target.maps
        others = [it.cell for it in self._players if it.is_online and it.map == mover.map]
        npcs = (npc.place.cell for npc in maps.world.npcs if npc.place.map == mover.map)
        taken = {*others, *npcs, *mover.state.view.blockers(), *maps.portals[mover.map]}
        self._taken, self._searched = taken - {mover.cell}, grid

        def fitting(cell: Cell) -> list[int]:
            return [it for it in directions if fits(cell, it)] if self.is_clear(cell) else []

        doorless = grid.blocked.copy()
        doorless[mover.cell[::-1]] = False  # a faulty server may have let it into a wall
        found = nearest(
            Grid(doorless),
            mover.cell,
            lambda it: bool(fitting(it)),
            SEARCHED_STEPS,
            self.cuts_corners,
        )
        if not found:
            raise Skipped(
                f"{mover.map} has no {what} within {SEARCHED_STEPS} steps of {at(mover.cell)}"
            )
        return found, fitting(found)[0]

    def is_clear(self, cell: Cell) -> bool:
        """Plain floor with nobody on it."""
        return self._searched.is_free(cell) and cell not in self._taken

    def is_wall(self, cell: Cell) -> bool:
        grid = self._searched
        return grid.contains(cell) and bool(grid.blocked[cell[::-1]]) and not grid.door_at(cell)

    def is_open_ground(self, cell: Cell, direction: int, length: int) -> bool:
        way = (ahead(cell, direction, steps) for steps in range(1, length + 1))
        return all(map(self.is_clear, way)) and self._searched.can_step(
            cell, direction, length, corner_cutting=False
        )

    async def go(
        self, what: str, fits: Callable[[Cell, int], object], directions: Iterable[int] = STRAIGHT
    ) -> int:
        """Takes the mover to the place that `find` gives, and returns its direction."""
        cell, direction = self.find(what, fits, directions)
        await self.bring(self.mover, cell)
        return direction

    async def go_to_open_ground(self, length: int, directions: Iterable[int]) -> int:
        return await self.go(
            f"line of {length + 1} free cells",
            lambda cell, direction: self.is_open_ground(cell, direction, length),
            directions,
        )

    async def bring(self, player: Player, cell: Cell, within: int = 0) -> None:
        if (player.map, player.cell) == (map_id := self.mover.map, cell):
            return
        try:
            async with asyncio.timeout(TRAVEL_S):
                await player.go_to(*cell, map_id)
        except (UserError, TimeoutError) as error:
            kind = Disturbed if isinstance(error, NavigationError) and error.blocker else Skipped
            cause = str(error) or f"it took over {TRAVEL_S} s"
            raise kind(f"{player.name} could not walk to {at(cell)}: {cause}") from None
        if chebyshev(player.cell, cell) > within:
            raise Disturbed(f"somebody stands on {at(cell)}")

    # Moves

    async def legal_move(self, direction: int, length: int) -> None:
        """Raises Failed if it is refused, unless somebody has come in the way."""
        mover = self.mover
        await mover.rest()
        self.mark()
        origin, target = mover.cell, ahead(mover.cell, direction, length)
        if await mover.ask_for(target, run=length > 1):
            return
        way = {ahead(origin, direction), target}
        if mover.cell != origin and mover.state.accepted_count:
            raise Disturbed(f"the server has put the player on {at(mover.cell)}")
        if await mover.sees(lambda: way & mover.state.view.blockers().keys(), 1):
            raise Disturbed(f"somebody stepped in the way at {at(target)}")
        raise Failed(f"{_move(origin, target, length)} was refused")

    async def illegal_move(self, direction: int, length: int, why: str) -> None:
        """Raises Failed if it is accepted."""
        mover = self.mover
        await mover.rest()
        self.mark()
        origin, target = mover.cell, ahead(mover.cell, direction, length)
        if await mover.ask_for(target, run=length > 1):
            ended_s = time.monotonic()
            await mover.ask_for(origin, run=length > 1)  # back to where the map makes sense
            self._forget_after(ended_s)
            raise Failed(f"{_move(origin, target, length)} was accepted, though {why}")
        await mover.rest()
        mover.believe(origin)  # a wrong SM_MOVEFAIL is for one check to find, and spoils no other

    # The exchange that shows a failure

    def mark(self) -> None:
        """It begins here."""
        self.marked_s = time.monotonic()

    def _forget_after(self, time_s: float) -> None:
        transcript = self.mover.wire.transcript
        while transcript and transcript[-1]["t"] > time_s:
            transcript.pop()

    def exchange(self) -> list[Entry]:
        """Without the news of monsters and other people."""
        ours = {player.id for player in self._players}
        entries = (
            {"player": player.name, **entry, "t": round(entry["t"] - self._started_s, 3)}
            for player in self._players
            for entry in player.since(self.marked_s)
            if entry.get("actor", 0) in (0, *ours) or entry["message"] == "SM_MOVEFAIL"
        )
        return sorted(entries, key=lambda entry: entry["t"])[-SHOWN_ENTRIES:]


def _move(origin: Cell, target: Cell, length: int) -> str:
    return f"a {'run' if length > 1 else 'walk'} from {at(origin)} to {at(target)}"
