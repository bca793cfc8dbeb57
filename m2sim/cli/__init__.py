"""The `m2sim` command. Each subcommand is a module with a typer `app`, imported when it is run."""

import errno
import io
import sys
from collections.abc import Sequence
from importlib import import_module, metadata

from m2sim.errors import UserError
from m2sim.runtime.printing import indented

COMMANDS = {
    "serve": "Run the gate, M2, the login ports and the console.",
    "m2": "Run M2 alone, for gates started with m2gate.",
    "demo": "Watch an honest run, a rollback, each kick and both kinds of chase.",
    "bot": "Send honest walkers and cheats to a server.",
    "conform": "Test whether a server of your own keeps the movement rules.",
    "check": "Find broken portals, dead spawns and missing maps in a world folder.",
    "map": "Inspect, render, convert, compare and precompute maps.",
    "route": "Find a route on a map, and compare the searches.",
    "lab": "Simulate lag and cheats against your rules.",
    "proxy": "Put lag between a real client and server, and watch or record the traffic.",
    "replay": "Run a journal again and compare the verdicts.",
    "explain": "Show why a player was kicked.",
    "offenders": "List the worst speed cheats in the guard's record, or in a recording.",
    "bench": "Measure answer time and CPU under load.",
    "account": "Add, list and delete accounts.",
    "ban": "Add, list and lift bans, and show what operators did.",
    "backup": "Copy the database to a file, even while the server runs.",
    "restore": "Put a backup in the database's place.",
    "decode": "Read captured frames of either link.",
    "config": "Print a settings file with every default explained.",
}


def main(argv: Sequence[str] | None = None) -> None:
    name, *arguments = (sys.argv[1:] if argv is None else argv) or ["--help"]
    if name in ("-h", "--help"):
        print("Usage: m2sim COMMAND [--help]\n")
        print("\n".join(f"  {command:11}{summary}" for command, summary in COMMANDS.items()))
    elif name == "--version":
        print("m2sim", metadata.version("m2sim"))
    elif name not in COMMANDS:
        print(f"error: no command {name!r}. `m2sim --help` lists them.", file=sys.stderr)
        sys.exit(2)
    else:
        try:
            _run(name, arguments)
        except UserError as error:
            print(f"error: {indented(str(error))}", file=sys.stderr)
            sys.exit(2)
        except KeyboardInterrupt:
            sys.exit(130)


def _run(name: str, arguments: list[str]) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # names are often Chinese
    try:
        try:
            import_module(f"m2sim.cli.{name}").app(arguments, prog_name=f"m2sim {name}")
        finally:
            sys.stdout.flush()
    except ModuleNotFoundError as error:
        if error.name not in ("numba", "numpy", "PIL"):  # which the guard's zip leaves out
            raise
        raise UserError(
            f"`m2sim {name}` needs {error.name}. Install the whole of m2sim with pip."
        ) from None
    except OSError as error:
        if error.errno != errno.ENOSPC or error.filename:
            raise
        sys.stdout = io.StringIO()  # or Python would try the write again on its way out
        raise UserError("cannot write the output: the disk is full.") from None
