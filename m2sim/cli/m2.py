from typing import Annotated

from m2sim.app.launch import launch
from m2sim.cli import options
from m2sim.cli.serve import THROWAWAY, port_overrides
from m2sim.settings.folders import with_data_folder

app = options.new_app()


@app.command()
def m2(
    world: options.WorldOption = None,
    port: Annotated[int | None, options.port_option(f"The port for gates. {THROWAWAY}")] = None,
    data: options.DataOption = None,
    no_data: options.NoDataOption = False,
    config: options.ConfigOption = None,
    overrides: options.SetOption = None,
) -> None:
    """Run M2 alone, for gates started with m2gate."""
    overrides = port_overrides("m2.port", port) + (overrides or [])
    settings = options.settings_from(config, overrides, world=world, data=data)
    settings = with_data_folder(settings, data, no_data=no_data, port=port)
    launch(settings, options.world_folder(settings), gate_count=0, spare_ports=port is not None)
