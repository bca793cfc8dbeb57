"""Which change of a setting wins: the page's, or the file's."""

from contextlib import asynccontextmanager

import pytest

from gate.configuration import Configuration, warn_of_unused
from gate.live_settings import LiveSettings
from m2sim.discipline import Discipline
from m2sim.errors import UserError
from m2sim.settings.loading import load_with_origins
from m2sim.settings.template import settings_template
from m2sim.storage.changes import Change, write_changes
from m2sim.storage.file import StorageError
from m2sim.storage.store import open_store
from tests.admin.plain_host import PlainHost


@pytest.fixture
def file(tmp_path):
    (file := tmp_path / "m2gate.toml").write_text("")
    return file


def write(file, *lines):
    file.write_text("\n".join(["[guard]", *lines]))


@asynccontextmanager
async def running(file, *overrides):
    def read():
        return load_with_origins(file, [f"storage.folder={file.parent}/data", *overrides], {})

    configuration = Configuration(read(), read, file)
    settings, applied = configuration.loaded.settings, []
    async with open_store(settings.storage) as store:
        discipline = Discipline(PlainHost(), store, settings)
        live = LiveSettings(configuration, store, discipline, applied.append, is_on_link=False)
        await live.start()
        live.store, live.mode = store, lambda: applied[-1].guard.mode
        yield live


async def mode_at_start(file, *overrides):
    async with running(file, *overrides) as live:
        return live.mode()


async def test_the_pages_change_outlasts_restarts_and_edits_of_other_lines(file):
    write(file, 'mode = "report"')
    async with running(file) as live:
        await live.change({"guard.mode": "kick"}, by="Ann")
        write(file, 'mode = "report"', "step_ms = 550")
        await live.reload(by="SIGHUP")
        assert (live.mode(), live.now.settings.guard.step_ms) == ("kick", 550)
    assert await mode_at_start(file) == "kick"
    write(file)
    assert await mode_at_start(file) == "kick"


@pytest.mark.parametrize("is_running", [True, False])
async def test_a_later_edit_of_the_file_wins_for_good(file, is_running):
    write(file, 'mode = "report"')
    async with running(file) as live:
        await live.change({"guard.mode": "kick"}, by="Ann")
        write(file, 'mode = "pace"')
        if is_running:
            await live.reload(by="SIGHUP")
            assert live.mode() == "pace"
    assert await mode_at_start(file) == "pace"
    write(file, 'mode = "report"')
    assert await mode_at_start(file) == "report"


async def test_an_earlier_edit_loses_though_it_is_read_later(file):
    async with running(file) as live:
        write(file, 'mode = "pace"')
        await live.change({"guard.mode": "kick"}, by="Ann")
        await live.reload(by="SIGHUP")
        assert live.mode() == "kick"
        await live.change({"guard.mode": None}, by="Ann")
        assert live.mode() == "pace"


async def test_naming_the_default_on_the_command_line_is_a_change_too(file):
    async with running(file) as live:
        await live.change({"guard.mode": "kick"}, by="Ann")
    assert await mode_at_start(file, "guard.mode=report") == "report"


async def test_a_mistake_in_the_file_changes_nothing_and_does_not_stop_the_page(file):
    async with running(file) as live:
        write(file, 'mode = "pace"', "step_ms = 0")
        with pytest.raises(UserError, match="step_ms"):
            await live.reload(by="SIGHUP")
        assert live.mode() == "report"
        await live.change({"guard.mode": "kick"}, by="Ann")
        assert live.mode() == "kick"


async def test_on_a_failing_disk_the_page_is_refused_but_the_file_is_followed(file):
    async def fail(work):
        raise StorageError("the disk is full")

    async with running(file) as live:
        await live.change({"guard.mode": "kick"}, by="Ann")
        live.store.call = fail
        with pytest.raises(StorageError):
            await live.change({"guard.mode": "pace"}, by="Ann")
        assert live.mode() == "kick"
        write(file, 'mode = "report"')
        await live.reload(by="SIGHUP")
        assert live.mode() == "report"


async def test_a_stored_change_that_is_not_valid_is_dropped(file, caplog):
    async with running(file) as live:
        changes = {key: Change("ban", None, "", "") for key in ("guard.mode", "guard.retired")}
        await live.store.call(lambda database: write_changes(database, changes))
    assert await mode_at_start(file) == "report"
    assert sum("is dropped" in message for message in caplog.messages) == 2


async def test_what_only_a_restart_can_change_is_named_and_left(file):
    async with running(file) as live:
        write(file, "metrics_port = 9100")
        await live.reload(by="SIGHUP")
        assert live.needing_restart() == ["guard.metrics_port"]
        assert live.now.settings.guard.metrics_port == 0


def test_a_setting_with_no_effect_is_named_but_a_copy_of_the_template_is_fine(file, caplog):
    file.write_text(settings_template())
    loaded = load_with_origins(
        file, ["anticheat.kick=true", "guard.mode=pace"], {"M2SIM_M2_PORT": "1"}
    )
    warn_of_unused(loaded, is_on_link=False)
    assert caplog.messages == [
        "anticheat.kick has no effect on the guard: set guard.mode",
        "m2.port has no effect on the guard",
    ]
    sources = [
        loaded.source_of(key) for key in ("guard.mode", "guard.step_ms", "m2.port", "guard.enabled")
    ]
    assert sources == ["command line", "file", "environment", "default"]
