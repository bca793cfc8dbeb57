"""Settings of the GameGate process."""

from pydantic import Field, IPvAnyNetwork

from m2sim.settings.section import Port, Section


class GateSettings(Section):
    """The listener that clients play through, and its limits."""

    host: str = Field("127.0.0.1", description="Address to listen on; 0.0.0.0 for all.")
    port: Port = Field(7200, description="0 picks a free port.")
    m2: str = Field("127.0.0.1:5000", description="The M2 that m2gate dials, as HOST:PORT.")
    proxy_networks: list[IPvAnyNetwork] = Field(
        [], description='Load balancers, which must send a PROXY header: ["10.0.0.0/24"].'
    )
    max_connections: int = Field(10_000, ge=1, le=65535, description="Clients on one gate.")
    max_connections_per_address: int = Field(
        50, ge=1, description="Clients from one address on one gate. Loopback is exempt."
    )
    login_timeout_ms: int = Field(30_000, ge=100, description="Time to send the login line.")
    max_frame_bytes: int = Field(
        8192, ge=128, le=32_000, description="The longest frame that a client may send."
    )
    max_frames_per_s: int = Field(100, ge=1, description="A client's long-run rate of frames.")
    max_burst_frames: int = Field(
        1500, ge=64, description="Frames that may arrive at once, as they do after a stall."
    )
    max_queued_bytes: int = Field(
        512 << 10, ge=1 << 16, description="A client that leaves this much unread is dropped."
    )
    max_link_backlog_bytes: int = Field(
        4 << 20,
        ge=1 << 16,
        description="While M2 leaves this much unread, players wait and newcomers are refused.",
    )
    link_timeout_ms: int = Field(
        180_000, ge=3000, description="An M2 that is silent for this long is dialled again."
    )
    dead_peer_ms: int = Field(
        60_000,
        ge=6000,
        le=3_600_000,
        description="A client whose machine answers nothing for this long is dropped.",
    )
