from typing import Annotated

from m2sim.app.launch import launch
from m2sim.cli import options
from m2sim.cli.serve import port_overrides

app = options.new_app()


@app.command()
def m2(
    world: options.WorldOption = None,
    port: Annotated[
        int | None, options.port_option("The port for gates. 0 picks one for every listener.")
    ] = None,
    data: options.DataOption = None,
    config: options.ConfigOption = None,
    overrides: options.SetOption = None,
) -> None:
    """Run M2 alone, for gates started with m2gate."""
    overrides = port_overrides("m2.port", port) + (overrides or [])
    settings = options.settings_from(config, overrides, world=world, data=data)
    launch(settings, options.world_folder(settings), gate_count=0, spare_ports=port is not None)
