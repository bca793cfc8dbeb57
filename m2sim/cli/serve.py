from typing import Annotated

import typer

from m2sim.app.launch import LISTENERS, launch
from m2sim.cli import options
from m2sim.settings.folders import with_data_folder

app = options.new_app()

THROWAWAY = "0 picks a free port for every listener, and stores nothing without --data."


def port_overrides(setting: str, port: int | None) -> list[str]:
    if port == 0:
        return [f"{name}=0" for name in (setting, *LISTENERS.values())]
    return [] if port is None else [f"{setting}={port}"]


@app.command()
def serve(
    world: options.WorldOption = None,
    port: Annotated[int | None, options.port_option(f"The game port. {THROWAWAY}")] = None,
    data: options.DataOption = None,
    no_data: options.NoDataOption = False,
    gates: Annotated[
        int, typer.Option(min=1, max=64, metavar="N", help="Gate processes that share the port.")
    ] = 1,
    config: options.ConfigOption = None,
    overrides: options.SetOption = None,
) -> None:
    """Run the gate, M2, the login ports and the console."""
    overrides = port_overrides("gate.port", port) + (overrides or [])
    settings = options.settings_from(config, overrides, world=world, data=data)
    settings = with_data_folder(settings, data, no_data=no_data, port=port)
    launch(settings, options.world_folder(settings), gates, spare_ports=port is not None)
