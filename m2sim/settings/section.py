"""What all sections of the settings share."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

Port = Annotated[int, Field(ge=0, le=65535)]


class Section(BaseModel):
    """A table of the settings file. Each field's description becomes its comment there."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)
