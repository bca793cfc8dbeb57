"""What all sections of the settings share."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidatorFunctionWrapHandler, field_validator

Port = Annotated[int, Field(ge=0, le=65535)]


class Section(BaseModel):
    """A table of the settings file. Each field's description becomes its comment there."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)

    @field_validator("*", mode="wrap")
    @classmethod
    def _true_is_no_number(cls, given: Any, convert: ValidatorFunctionWrapHandler) -> Any:
        value = convert(given)
        pairs = zip(given, value, strict=False) if isinstance(given, list) else [(given, value)]
        if any(isinstance(before, bool) and not isinstance(after, bool) for before, after in pairs):
            raise ValueError("this setting is not a switch")
        return value
