"""Settings of the GameGate process."""

from pydantic import Field

from m2sim.settings.section import Port, Section


class Gate(Section):
    """The listener that clients play through, and its limits."""

    host: str = Field("127.0.0.1", description="Address to listen on; 0.0.0.0 for all.")
    port: Port = Field(7200, description="0 picks a free port.")
