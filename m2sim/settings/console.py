"""Settings of the web console."""

from pydantic import Field, field_validator

from m2sim.errors import UserError
from m2sim.runtime.process import parse_address
from m2sim.settings.section import Port, Section


class ConsoleSettings(Section):
    """The web page, its API, /healthz and /metrics."""

    host: str = Field("127.0.0.1", description="Address to listen on. Off loopback, set a token.")
    port: Port = Field(7280, description="0 picks a free port.")
    token: str = Field(
        "", repr=False, description="The secret that everything but /healthz asks for. Empty: none."
    )
    allowed_hosts: list[str] = Field(
        [], description='Other names by which it is reached: ["m2.lan"]. They need a token.'
    )
    gate: str = Field(
        "",
        description="HOST:PORT that the page's players and bots dial."
        " Empty: the gate of `m2sim serve`, and none under `m2sim m2`.",
    )

    @field_validator("gate")
    @classmethod
    def _is_an_address(cls, gate: str) -> str:
        try:
            if gate:
                parse_address(gate)
        except UserError:
            raise ValueError("write it as HOST:PORT, like 127.0.0.1:7200") from None
        return gate
