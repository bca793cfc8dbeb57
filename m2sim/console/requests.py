"""What a browser or a script can ask of M2's world."""

from typing import Annotated, Literal

from pydantic import Field

from m2sim.admin.requests import ApiRequest
from m2sim.names import MAX_NAME_CHARACTERS
from m2sim.paths.metric import Estimate
from m2sim.paths.searches import Search
from m2sim.world.chat_syntax import MAX_SPEECH_CHARACTERS

MAX_BOTS = 100
MAX_VERDICTS = 10_000  # in one answer

Coordinate = Annotated[int, Field(ge=0, le=0xFFFF)]
MapId = Annotated[str, Field(min_length=1, max_length=200)]
Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME_CHARACTERS)]
Misbehaviour = Literal["wall", "speed", "teleport"]


class VerdictQuery(ApiRequest):
    after: int = Field(0, ge=0)
    limit: int = Field(MAX_VERDICTS, ge=1, le=MAX_VERDICTS)


class MoveRequest(ApiRequest):
    player: int | str
    map: MapId
    x: Coordinate
    y: Coordinate


class SpawnRequest(ApiRequest):
    kind: Name
    map: MapId
    x: Coordinate
    y: Coordinate
    target: int | str | None = None


class DoorRequest(ApiRequest):
    map: MapId
    x: Coordinate
    y: Coordinate
    open: bool


class CastleGateRequest(ApiRequest):
    map: MapId
    open: bool


class BotsRequest(ApiRequest):
    kind: Literal["honest", "speed", "teleport", "wall"]
    count: int = Field(1, ge=1, le=MAX_BOTS)
    seconds: int = Field(120, ge=1, le=600)


class SearchRequest(ApiRequest):
    """For this search alone, `flipped` cells (`y * width + x`) turn from wall to floor or back."""

    map: MapId
    start: tuple[Coordinate, Coordinate] | None = None
    goal: tuple[Coordinate, Coordinate] | None = None
    search: Literal[Search.ASTAR, Search.DIJKSTRA, Search.BFS, Search.LAYERED] = Search.ASTAR
    estimate: Estimate | None = None
    directions: Literal[4, 8] = 8
    corner_cutting: bool | None = None
    open_doors: bool = False
    flipped: list[Annotated[int, Field(ge=0)]] = Field([])


class TracePage(ApiRequest):
    offset: int = Field(0, ge=0, lt=2**31)


class Goal(ApiRequest):
    map: MapId
    x: Coordinate
    y: Coordinate


class ViewerMessage(ApiRequest):
    """One message on the WebSocket. `watch` asks for the next frame of that map."""

    watch: MapId | None = None
    select: int = Field(0, ge=0, lt=2**31)
    track: int = Field(0, ge=0, lt=2**31)
    join: Name | None = None
    go: Goal | None = None
    misbehave: Misbehaviour | None = None
    say: str | None = Field(None, max_length=MAX_SPEECH_CHARACTERS)
    leave: bool = False
