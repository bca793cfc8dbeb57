"""Puts together what a guard has and a plain gate has not: its folder, its bans and its page."""

import asyncio
import logging
import socket
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from prometheus_client import generate_latest

from gate import views
from gate.api import GuardApi
from gate.configuration import Configuration
from gate.exemptions import Exemptions
from gate.front import Front
from gate.host import GuardHost
from gate.live_settings import LiveSettings
from gate.metrics import new_registry, serve_metrics
from gate.reporting import Record
from m2sim import admin
from m2sim.errors import UserError
from m2sim.guard import Guard
from m2sim.runtime import process
from m2sim.runtime.background import Background
from m2sim.runtime.logs import logging_in_background
from m2sim.settings.console import ConsoleSettings
from m2sim.settings.folders import RECORD_FILE
from m2sim.settings.model import Settings
from m2sim.storage.file import log_folder
from m2sim.storage.store import open_store

log = logging.getLogger(__name__)

LOG_FILE = "m2gate.log"
STATIC = Path(__file__).with_name("static")


@asynccontextmanager
async def guarding(
    configuration: Configuration, settings: Settings, fronts: Sequence[Front], *, is_on_link: bool
) -> AsyncIterator[tuple[Guard, dict[str, str]]]:
    """Gives the guard, and the addresses for the ready line. The caller then fills `fronts`."""
    folder = Path(settings.storage.folder) if settings.storage.folder else None
    async with AsyncExitStack() as parts:
        store = await parts.enter_async_context(open_store(settings.storage, exact_names=True))
        parts.enter_context(
            logging_in_background(folder and folder / LOG_FILE, settings.log.format)
        )
        host = GuardHost(store, settings)
        record = settings.guard.record_file or (folder and folder / RECORD_FILE)
        if record:
            recording = Background(Record(Path(record)).add, "offences")
            parts.callback(recording.finish)
            host.on_offence.append(recording.put)
        live = LiveSettings(
            configuration, store, host.discipline, host.apply, is_on_link=is_on_link
        )
        await live.start()
        await parts.enter_async_context(host.discipline.running())
        exemptions = Exemptions(store, host.discipline, lambda: host.apply(live.now.settings))
        host.guard.is_exempt = lambda name, account, address: exemptions.covers(name, address)
        await exemptions.load()
        parts.callback(asyncio.create_task(live.follow_signals()).cancel)

        registry = new_registry(host.guard, fronts)
        additions = admin.Additions(
            lambda: asyncio.to_thread(generate_latest, registry),
            GuardApi(host.guard, fronts, live, exemptions).routes(),
            STATIC,
            views.describe_player,
            views.detail_player,
            views.urgency,
            health=lambda: _health(fronts),
        )
        listener = parts.enter_context(_listen(settings.console))
        await parts.enter_async_context(admin.serving(host.discipline, listener, additions))
        page_host, page_port = listener.getsockname()[:2]
        addresses = {
            "console": process.format_address(page_host, page_port),
            "metrics": serve_metrics(registry, settings.guard),
        }
        _log_start(live.now.settings, Path(record) if record else None)
        page = process.format_address(process.dial_host(page_host), page_port)
        log.info("the operator's page is at http://%s/", page)
        yield host.guard, addresses


def _listen(settings: ConsoleSettings) -> socket.socket:
    """Players matter more than the page's usual port, so a busy one stops nothing."""
    try:
        return process.bind(settings.host, settings.port, "console.port")
    except UserError:
        listener = process.bind(settings.host, 0, "console.port")
    port = listener.getsockname()[1]
    log.warning("console.port %d is taken, so the page is on port %d", settings.port, port)
    return listener


def _health(fronts: Sequence[Front]) -> dict[str, object]:
    """A game gate is dialled only for a client. If its being down failed the check, a load balancer
    would send no more, and the guard would never learn that it is back.
    """
    return {
        "connections": sum(front.relay.connections.admitted for front in fronts),
        "gates_down": sum(front.answers() is False for front in fronts),
    }


def _log_start(settings: Settings, record: Path | None) -> None:
    guard = settings.guard
    log.info(
        "guarding moves in %s mode at %d ms a step, and blows and spells in %s mode",
        *(guard.mode, guard.step_ms, guard.attack_mode),
    )
    log_folder(settings.storage.folder, "offences, bans and the page's changes")
    if record:
        log.info("offences are recorded in %s", record.absolute())
