"""Settings for logging in, for what is stored, and for automatic bans."""

from ipaddress import ip_address
from typing import Literal

from pydantic import Field, field_validator

from m2sim.settings.section import Port, Section


class LoginSettings(Section):
    """The LoginGate and SelGate that stock clients start with."""

    host: str = Field("127.0.0.1", description="Address to listen on; 0.0.0.0 for all.")
    port: Port = Field(7000, description="The LoginGate. 0 picks a free port.")
    select_port: Port = Field(7100, description="The SelGate. 0 picks a free port.")
    required: bool = Field(
        False, description="Admit no guests. An account's character always needs its cert."
    )
    notice: str = Field(
        "", max_length=1000, description="Text that players confirm on entering. Empty: none."
    )
    registration: bool = Field(
        True, description="Clients may make accounts. False: only `m2sim account add` does."
    )
    register_at_first_login: bool = Field(
        True, description="A login with an unknown account makes it, with the password as typed."
    )
    registrations_per_minute: int = Field(
        60, ge=1, description="New accounts from all addresses. Loopback has as many of its own."
    )
    registrations_per_address_per_hour: int = Field(
        20, ge=1, description="New accounts from one address. Loopback is exempt."
    )
    public_host: str = Field(
        "", description="The IP address handed to clients. Empty: the one that each dialled."
    )
    public_gate_host: str = Field(
        "", description="The game gate's IP address, if it differs from public_host."
    )
    public_select_port: Port = Field(
        0, description="The SelGate's port as clients reach it. 0: the one it listens on."
    )
    public_gate_port: Port = Field(
        0, description="The game gate's port as clients reach it. 0: the one it listens on."
    )
    cert_ms: int = Field(
        600_000, ge=100, description="A cert expires this long after its last use or logout."
    )
    idle_ms: int = Field(
        300_000, ge=100, description="A client that sends no message for this long is closed."
    )
    max_connections: int = Field(1000, ge=1, description="Clients on both ports together.")
    max_connections_per_address: int = Field(
        50, ge=1, description="Clients from one address. Loopback is exempt."
    )
    max_pending_hashes: int = Field(
        200, ge=1, description="Logins that may wait for their password to be checked."
    )
    max_accounts: int = Field(
        20_000, ge=1, description="With this many accounts, clients make no more."
    )

    @field_validator("public_host", "public_gate_host")
    @classmethod
    def _numeric(cls, host: str) -> str:
        """Stock clients do not look up names."""
        return host and str(ip_address(host))


class StorageSettings(Section):
    """What is kept on disk."""

    folder: str = Field("", description="Holds the database and journals. Empty: ./m2sim-data.")
    save_ms: int = Field(3000, ge=50, description="Time between saves of players' positions.")
    max_guests: int = Field(20_000, ge=0, description="Guests whose place is kept.")
    guest_days: int = Field(
        30, ge=0, description="A guest's reserved slot is safe for this long after playing."
    )
    max_kicks: int = Field(20_000, ge=1, description="Kicks that the history keeps.")
    journal_mb: int = Field(
        512, ge=0, description="Disk space for all journals together. 0: keep no journal."
    )


class DisciplineSettings(Section):
    """Automatic bans. An operator's kicks do not count."""

    auto_ban_kicks: int = Field(
        0, ge=0, le=100, description="This many kicks within auto_ban_window_ms ban. 0: never."
    )
    auto_ban_window_ms: int = Field(
        600_000, ge=1, le=10**12, description="The period in which kicks are counted."
    )
    auto_ban_ms: int = Field(3_600_000, ge=1, le=10**12, description="How long such a ban lasts.")
    auto_ban_by: Literal["character", "account", "address"] = Field(
        "character", description="What is counted and banned: character, account or address."
    )
