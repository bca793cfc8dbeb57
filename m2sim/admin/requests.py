"""What a browser or a script can ask for, and what it is told if that is malformed."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from m2sim.errors import UserError
from m2sim.language import Cause, Text
from m2sim.protocol.text import to_gbk
from m2sim.storage.bans import MAX_DURATION_S, MAX_REASON_CHARACTERS, BanKind

MAX_REQUEST_BYTES = 4096

T = TypeVar("T")
Json = dict[str, Any]
SearchText = Annotated[str, Field(max_length=200)]

_NOT_GBK = Text("{error}", "含有游戏的 GBK 编码无法显示的字符：{error}")


class RequestError(Exception):
    """A request that cannot be met. `field` names the part of it that is at fault, if one is."""

    def __init__(self, status: int, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.field = field

    def to_json(self) -> Json:
        message = self.args[0]
        in_chinese = {"error_zh": message.zh} if isinstance(message, Cause) else {}
        return {"error": message, "field": self.field, **in_chinese}


def require_gbk(text: str, what: str, field: str) -> None:
    try:
        to_gbk(text, what)
    except UserError as error:
        raise RequestError(400, _NOT_GBK.cause(error=error), field) from None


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


class ActionQuery(Latest):
    q: SearchText = ""


class KickQuery(Latest):
    model_config = ConfigDict(extra="ignore")  # callers may add their own, such as `_=TIME`

    q: SearchText = ""
    before: int | None = Field(None, ge=1, lt=2**63)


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
    name: str | None = None  # ids are used again, so the page also says whom it means,
    run: str | None = None  # and in which run of the server it saw them
