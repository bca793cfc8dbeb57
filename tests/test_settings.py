from pathlib import Path

import pytest

from m2sim.settings.loading import FIELDS, SettingsError, load_settings
from m2sim.settings.model import Settings

CONFIG = Path(__file__).parents[1] / "config" / "m2sim.toml"


def test_the_shipped_file_explains_every_setting_at_its_default(cli):
    assert CONFIG.read_text() == cli("config").out, "run `make config`"
    assert load_settings(CONFIG, environ={}).model_dump() == Settings().model_dump()
    assert all(field.description for field in FIELDS.values())


def test_set_overrides_the_environment_which_overrides_the_file(tmp_path):
    file = tmp_path / "s.toml"
    file.write_text("[monsters]\nsight = 1\ngive_up = 1\nstep_ms = 1\n")
    environ = {"M2SIM_MONSTERS_GIVE_UP": "2", "M2SIM_MONSTERS__STEP_MS": "2", "OTHER": "x"}
    monsters = load_settings(file, ["monsters.step_ms=3"], environ).monsters
    assert (monsters.sight, monsters.give_up, monsters.step_ms) == (1, 2, 3)


@pytest.mark.parametrize(
    ("override", "value"),
    [
        ("anticheat.kick=False", False),
        ("anticheat.kick = off", False),
        ("login.notice=1 = true", "1 = true"),
        ("world.slow_front_images=4,5", [4, 5]),
        ("world.slow_front_images=[4]", [4]),
        ("movement.run_through=players, npcs", ["players", "npcs"]),
        ("protocol.dialect=openmir2", "openmir2"),
    ],
)
def test_values_are_read_as_people_type_them(override, value):
    section, name = override.partition("=")[0].strip().split(".")
    assert getattr(getattr(load_settings(None, [override], {}), section), name) == value


@pytest.mark.parametrize(
    ("overrides", "environ", "words"),
    [
        (["movement.stepms=5"], {}, "'movement.stepms'. Did you mean movement.step_ms?"),
        (["movement.step_ms=fast"], {}, "--set: movement.step_ms cannot be 'fast'"),
        (["movement.step_ms=0"], {}, "movement.step_ms cannot be 0"),
        (["kick"], {}, "KEY=VALUE"),
        (["movement.step_ms=true"], {}, "movement.step_ms cannot be True"),
        (["world.slow_front_images=[4, true]"], {}, "cannot be [4, True]"),
        (["world.encoding=chinglish"], {}, "Give an encoding such as"),
        (["world.encoding=hex"], {}, "Give an encoding such as"),
        ([], {"M2SIM_GATE_PORT": "false"}, "gate.port cannot be False"),
        ([], {"M2SIM_GATE_PORT": "70000"}, "M2SIM_GATE_PORT: gate.port cannot be 70000"),
    ],
)
def test_a_bad_setting_is_named_with_where_it_came_from(overrides, environ, words):
    with pytest.raises(SettingsError) as raised:
        load_settings(None, overrides, environ)
    assert words in str(raised.value)


def test_kubernetes_variables_pass_quietly_and_a_misspelt_one_gets_a_warning(caplog):
    environ = {"M2SIM_GATE_PROT": "1", "M2SIM_M2_PORT": "5001"}
    for service in ("M2SIM", "M2SIM_GATE", "M2SIM_CONSOLE"):
        environ |= {
            f"{service}_PORT": "tcp://10.0.0.1:7200",
            f"{service}_PORT_7200_TCP": "tcp://10.0.0.1:7200",
            f"{service}_PORT_7200_TCP_PORT": "7200",
            f"{service}_SERVICE_HOST": "10.0.0.1",
            f"{service}_SERVICE_PORT_GAME": "7200",
        }
    assert load_settings(environ=environ).model_dump(exclude_unset=True) == {"m2": {"port": 5001}}
    assert caplog.messages == [
        "M2SIM_GATE_PROT is ignored: there is no setting 'gate.prot'. Did you mean gate.port?"
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_by_notepad_reads_the_same(tmp_path, encoding):
    file = tmp_path / "s.toml"
    file.write_bytes('[login]\r\nnotice\xa0= "欢迎"\r\n'.encode(encoding))
    assert load_settings(file, environ={}).login.notice == "欢迎"


@pytest.mark.parametrize(
    ("content", "words"),
    [(b"[a", "not valid TOML"), (b"kick = false", "anticheat.kick"), (b"# \xbb\xb6", "UTF-8")],
)
def test_a_bad_file_is_named(tmp_path, content, words):
    file = tmp_path / "s.toml"
    file.write_bytes(content)
    with pytest.raises(SettingsError, match=f"s.toml: .*{words}"):
        load_settings(file, environ={})


def test_a_copied_file_with_a_retired_setting_is_told_to_delete_the_line(tmp_path):
    (file := tmp_path / "m2sim.toml").write_text("[anticheat]\nretired_ms = 30000\n")
    with pytest.raises(SettingsError, match=r"'anticheat\.retired_ms'.*delete the line"):
        load_settings(file, environ={})
