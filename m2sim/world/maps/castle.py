"""The castle's gate and walls: monsters that never move, and that rewrite the terrain."""

from m2sim.definitions import Fortification
from m2sim.terrain import Cell
from m2sim.terrain.castle import GATE_RACE_IMAGE, WALL_RACE_IMAGE, Stance, footprint, fortify
from m2sim.world.commands import Refused
from m2sim.world.events import Look, UpdateKind
from m2sim.world.maps.occupancy import Actor, Occupancy

# Clients read the direction field as the stage of damage: 0 to 2 for the gate, 0 to 3 for a wall.
OPEN_FACING = 7
FALLEN_WALL_FACING = 4


class CastleStructure(Actor):
    def __init__(self, id: int, spec: Fortification, occupancy: Occupancy) -> None:
        look = Look(GATE_RACE_IMAGE if spec.is_gate else WALL_RACE_IMAGE, spec.appearance)
        super().__init__(id, spec.name, look, "castle", max(spec.hp, 1))
        self.is_gate = spec.is_gate
        self.stance = Stance.OPEN if spec.is_open else Stance.CLOSED
        if spec.hp <= 0:
            self.hp, self.stance = 0, Stance.BROKEN
        occupancy.add(self, spec.place.cell, self._stage(), lying=self.stance is not Stance.CLOSED)
        fortify(occupancy.grid, self.cell, self.stance, is_gate=self.is_gate)

    @property
    def passage(self) -> set[Cell]:
        """The cells that opening it frees."""
        return set(self._closed_cells()) - set(footprint(self.cell, Stance.OPEN, is_gate=True))

    def covers(self, cell: Cell) -> bool:
        """Whether a blow at this cell lands on it."""
        return self.stance is Stance.CLOSED and cell in self._closed_cells()

    def open(self) -> None:
        if self.stance is Stance.BROKEN:
            raise Refused("the gate is broken; close it to mend it")
        if self.stance is Stance.CLOSED:
            self._become(Stance.OPEN, UpdateKind.OPEN)

    def close(self) -> None:
        if self.stance is Stance.CLOSED:
            return
        for cell in self._closed_cells():
            if someone := self.occupancy.occupant(cell):
                raise Refused(f"{someone.name} stands in the gateway, at {cell[0]},{cell[1]}")
        if self.stance is Stance.BROKEN:
            self.hp = self.max_hp
            self.occupancy.show(self, UpdateKind.REVIVE, facing=0)
        self._become(Stance.CLOSED, UpdateKind.CLOSE)

    def show_damage(self) -> None:
        has_changed = self._stage() != self.facing
        if not self.hp:
            self._become(Stance.BROKEN, UpdateKind.DIE)
        if has_changed and not self.is_gate:
            self.occupancy.show(self, UpdateKind.CRUMBLE, self._stage())
        elif has_changed and self.hp:
            self.occupancy.show(self, UpdateKind.TURN, self._stage())

    def _become(self, stance: Stance, kind: UpdateKind) -> None:
        self.stance = stance
        if stance is Stance.CLOSED:
            self.occupancy.stand_up(self)
        else:
            self.occupancy.lay_down(self)
        fortify(self.occupancy.grid, self.cell, stance, is_gate=self.is_gate)
        self.occupancy.show(self, kind, self._stage())

    def _stage(self) -> int:
        if self.stance is Stance.OPEN:
            return OPEN_FACING
        stage = 3 - round(3 * self.hp / self.max_hp)
        if self.is_gate:
            return min(stage, 2)
        return stage if self.hp else FALLEN_WALL_FACING

    def _closed_cells(self) -> list[Cell]:
        return footprint(self.cell, Stance.CLOSED, is_gate=self.is_gate)
