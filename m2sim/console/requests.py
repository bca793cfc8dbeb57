"""Everything that a browser or a script can ask for, and what it is told if that is malformed."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from m2sim.errors import UserError
from m2sim.names import MAX_NAME_CHARACTERS
from m2sim.protocol.text import to_gbk
from m2sim.storage.bans import MAX_DURATION_S, MAX_REASON_CHARACTERS, BanKind
from m2sim.world.chat import MAX_SPEECH_CHARACTERS

MAX_REQUEST_BYTES = 4096
MAX_BOTS = 100
MAX_VERDICTS = 10_000  # in one answer

T = TypeVar("T")
Json = dict[str, Any]
Coordinate = Annotated[int, Field(ge=0, le=0xFFFF)]
MapId = Annotated[str, Field(min_length=1, max_length=200)]
Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME_CHARACTERS)]
SearchText = Annotated[str, Field(max_length=200)]
Misbehaviour = Literal["wall", "speed", "teleport"]


class RequestError(Exception):
    """A request that cannot be met. `field` names the part of it that is at fault, if one is."""

    def __init__(self, status: int, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.field = field

    def to_json(self) -> Json:
        return {"error": str(self), "field": self.field}


def require_gbk(text: str, what: str, field: str) -> None:
    try:
        to_gbk(text, what)
    except UserError as error:
        raise RequestError(400, str(error), field) from None


class ApiRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    @classmethod
    def parse(cls, source: str | bytes | Mapping[str, str]) -> Self:
        """From JSON, or from the texts of a path or query. Raises RequestError."""
        try:
            if isinstance(source, Mapping):
                return cls.model_validate(dict(source))
            return cls.model_validate_json(source, strict=True)
        except ValidationError as error:
            first = error.errors()[0]
            field = ".".join(map(str, first["loc"][:1])) or "body"
            raise RequestError(400, f"{field}: {first['msg']}", field) from None


class ById(ApiRequest):
    id: int = Field(ge=0, lt=2**31)


class ByBanId(ApiRequest):
    id: int = Field(gt=-(2**31), lt=2**31)  # negative for a ban that the database refused


class Page(ApiRequest):
    q: SearchText = ""
    offset: int = Field(0, ge=0, le=1_000_000)
    limit: int = Field(1000, ge=1, le=1000)

    def of(self, items: Sequence[T]) -> Sequence[T]:
        return items[self.offset : self.offset + self.limit]


class Latest(ApiRequest):
    limit: int = Field(100, ge=1, le=1000)


class KickQuery(Latest):
    model_config = ConfigDict(extra="ignore")  # callers may add their own, such as `_=TIME`

    q: SearchText = ""
    before: int | None = Field(None, ge=1, lt=2**63)


class VerdictQuery(ApiRequest):
    after: int = Field(0, ge=0)
    limit: int = Field(MAX_VERDICTS, ge=1, le=MAX_VERDICTS)


class BanRequest(ApiRequest):
    character: str | None = None
    account: str | None = None
    address: str | None = None
    reason: str = Field("", max_length=MAX_REASON_CHARACTERS)
    seconds: float | None = Field(None, gt=0, le=MAX_DURATION_S)

    def target(self) -> tuple[BanKind, str]:
        """Raises RequestError."""
        require_gbk(self.reason, "the reason", "reason")
        kinds: tuple[BanKind, ...] = "character", "account", "address"
        given = [(kind, value) for kind in kinds if (value := getattr(self, kind)) is not None]
        if len(given) != 1:
            raise RequestError(400, "give exactly one of character, account and address", "body")
        return given[0]


class KickRequest(ApiRequest):
    player: int | str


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
