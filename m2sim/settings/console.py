"""Settings of the web console."""

from pydantic import Field

from m2sim.settings.section import Port, Section


class Console(Section):
    """The web page, its API, /healthz and /metrics."""

    host: str = Field("127.0.0.1", description="Address to listen on. Off loopback, set a token.")
    port: Port = Field(7280, description="0 picks a free port.")
