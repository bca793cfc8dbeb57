from contextlib import closing

import pytest

from m2sim.formats.world import load_world
from m2sim.server.login.passwords import hash_password
from m2sim.storage.database import AccountRow, CharacterRow, Database
from tests.discipline.rig import command, disciplined, player
from tests.login.rig import login_ports, wait_until
from tests.login.stock import Account
from tests.world.scene import last_words


@pytest.fixture(scope="module")
def server(world, tmp_path_factory):
    """The operator has created the GMs' characters. Guests may play."""
    folder, password_hash = tmp_path_factory.mktemp("gms"), hash_password("secret")
    with closing(Database(folder)) as database:
        for name in ("Boss", "Helper", "Abroad"):
            database.add_account(AccountRow(key := name.lower(), name, password_hash))
            database.add_character(CharacterRow(key, name, key))
    place = {"envir": world / "Envir", "definition": load_world(world).definition}
    with login_ports(f"storage.folder={folder}", gate=True, **place) as rig:
        rig.data = folder
        yield rig


@pytest.fixture(scope="module")
def boss(server):
    with player(server, "Boss") as game:
        yield game


def arrival(game):
    said = game.until(634)
    return said.text, (said.param, said.tag)


@pytest.mark.slow
def test_a_gm_moves_recalls_visits_and_kicks_and_the_log_says_who(server, boss, cli, caplog):
    caplog.set_level("INFO", "m2sim")
    with player(server, "Pawn") as pawn:
        assert command(boss, "@move PEN") == "Boss is at 5,2 on map pen."
        assert command(boss, "@PositionMove field 3,4") == "Boss is at 3,4 on map field."
        command(boss, "@Recall pawn")
        map_id, (x, y) = arrival(pawn)
        assert (map_id, max(abs(x - 3), abs(y - 4))) == ("field", 1)
        assert command(boss, "@Move 25 25") == "Boss is at 25,25 on map field."
        boss.send(3030, "@ReGoto Pawn")
        _, (boss_x, boss_y) = arrival(boss)
        assert max(abs(x - boss_x), abs(y - boss_y)) == 1
        boss.until(100)
        assert command(boss, "@Kick Pawn") == "Kicked Pawn."
        assert "operator" in pawn.farewell()
    assert "operator GM Boss 127.0.0.1: kick player='Pawn'" in caplog.text
    wait_until(lambda: "by GM Boss" in cli("explain", server.data, "Pawn").out)


@pytest.mark.slow
def test_a_gms_whisper_and_mistakes_are_red(server, boss):
    with player(server, "Asker") as asker:
        boss.send(3030, "/Asker behave")
        assert asker.until(103).param == 0x38FF
        asker.send(3030, "/Boss sorry")
        assert boss.until(103).param == 0xFFFC
    boss.send(3030, "@Kick")
    assert boss.until(100).param == 0x38FF


@pytest.mark.slow
def test_a_gm_bans_lists_and_lifts(server, boss):
    with player(server, "Rogue") as rogue:
        assert command(boss, "@DenyAccountLogon rogue 1 too fast") == "Banned rogue."
        assert rogue.farewell() == "This account is banned. Reason: too fast"
    assert "until the server restarts" in command(boss, "@DenyIPLogon 192.0.2.*")
    assert command(boss, "@ShowDenyIPLogon") == "1 banned: 192.0.2.0/24"
    assert command(boss, "@DelDenyIPLogon 192.0.2.*") == "Lifted the ban on 192.0.2.0/24."
    assert command(boss, "@DelDenyAccountLogon ROGUE") == "Lifted the ban on ROGUE."
    Account(server, "rogue").play("Rogue").enter().log_out()


@pytest.mark.parametrize(
    ("line", "answer"),
    [
        ("@Move", "Write it as: @Move map [x y]"),
        ("@Move field 1 -2", "Write it as: @Move map [x y]"),
        ("@Move nowhere", "There is no map nowhere."),
        ("@Move field 999 999", "That failed: there is no free cell"),
        ("@Kick", "Write it as: @Kick name"),
        ("@Recall Nobody", "Nobody is not online."),
        ("@DenyCharNameLogon", "Write it as: @DenyCharNameLogon"),
        ("@DenyCharNameLogon Ann cheat", "Write it as: @DenyCharNameLogon"),
        ("@DenyIPLogon 1.2.3 1", "That failed: '1.2.3' is not an IP address"),
        ("@DenyIPLogon * 1", "That failed: a ban of * would lock you out too."),
        ("@DelDenyCharNameLogon Ann", "There is no ban on Ann."),
    ],
)
@pytest.mark.slow
def test_a_mistake_is_answered(boss, line, answer):
    assert command(boss, line).startswith(answer)


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("Helper", "@Kick needs GM level 10."),
        ("Abroad", "AdminList.txt does not make you a GM from 127.0.0.1."),
        ("Commoner", "@where"),  # the list of everybody's commands, whatever StartPermission says
    ],
)
@pytest.mark.slow
def test_nobody_else_can_kick(server, boss, name, answer):
    with player(server, name) as game:
        assert answer in command(game, "@Kick Boss")
        assert ("is at" in command(game, "@Move field 9 9")) == (name == "Helper")
    assert "Boss is at" in command(boss, "@Move field 20 20")


async def test_without_certs_the_name_of_a_gm_gives_nothing(tmp_path, caplog):
    caplog.set_level("INFO", "m2sim")
    (tmp_path / "AdminList.txt").write_text("* Boss *\n")
    async with disciplined(envir=tmp_path) as scene:
        pretender, ann = scene.join("Boss"), scene.join("Ann")
        pretender.state.say("@Kick Ann")
        scene.run(200)
        assert (last_words(pretender), ann.is_connected) == (
            "A guest is never a GM. Log in first.",
            True,
        )
    assert "no account owns 'Boss'" in caplog.text
