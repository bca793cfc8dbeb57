"""Settings for logging in and for what is stored."""

from pydantic import Field

from m2sim.settings.section import Port, Section


class Login(Section):
    """The LoginGate and SelGate that stock clients start with."""

    host: str = Field("127.0.0.1", description="Address to listen on; 0.0.0.0 for all.")
    port: Port = Field(7000, description="The LoginGate. 0 picks a free port.")
    select_port: Port = Field(7100, description="The SelGate. 0 picks a free port.")
    required: bool = Field(
        False, description="Admit to the game only with a cert from the LoginGate."
    )
    notice: str = Field(
        "", max_length=1000, description="Text that players confirm on entering. Empty: none."
    )


class Storage(Section):
    """What is kept on disk."""

    folder: str = Field("", description="Holds characters and journals. Empty: store nothing.")
    save_ms: int = Field(3000, ge=50, description="Time between saves of players' positions.")
    journal_mb: int = Field(
        512, ge=0, description="Disk space for all journals together. 0: keep no journal."
    )
