"""Starting M2: ports and gates first, so that mistakes show at once and gates start in parallel."""

import gc
import socket
from contextlib import ExitStack
from pathlib import Path

from m2sim.app.gates import running_gates
from m2sim.errors import UserError
from m2sim.runtime import process
from m2sim.runtime.logs import configure_logging
from m2sim.settings.model import Settings

# The name of each of M2's listeners in the ready line, and the setting that holds its port.
LISTENERS = {
    "m2": "m2.port",
    "console": "console.port",
    "login": "login.port",
    "select": "login.select_port",
}


def launch(settings: Settings, folder: Path, gate_count: int, *, spare_ports: bool) -> None:
    """Serve until stopped. With `spare_ports`, a busy port that nobody asked for is replaced."""
    configure_logging(settings.log.level, settings.log.format)
    gc.disable()  # until M2 is assembled: collecting during imports only slows the start
    with ExitStack() as stack:
        listeners = {
            name: stack.enter_context(_bind(settings, setting, spare_ports))
            for name, setting in LISTENERS.items()
        }
        gates = None
        if gate_count:
            host, port, *_ = listeners["m2"].getsockname()
            m2_address = process.format_address(process.dial_host(host), port)
            gates = stack.enter_context(running_gates(settings, m2_address, gate_count))

        from m2sim.app.assembly import serve  # slow to import, so the gates get a head start

        process.run(serve(settings, folder, listeners, gates))


def _bind(settings: Settings, setting: str, spare_ports: bool) -> socket.socket:
    section_name, name = setting.split(".")
    section = getattr(settings, section_name)
    try:
        return process.bind(section.host, getattr(section, name), setting)
    except UserError:
        if not spare_ports or name in section.model_fields_set:
            raise
        return process.bind(section.host, 0, setting)
