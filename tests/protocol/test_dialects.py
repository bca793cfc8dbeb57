import pytest
from hypothesis import given
from hypothesis import strategies as st

from m2sim.protocol import CLASSIC, CM, OPENMIR2, Ack, Message, ProtocolError
from m2sim.protocol.records import LoginLine, dialect_of, wants_old_ability
from m2sim.protocol.stats import GateStats

both_dialects = pytest.mark.parametrize("dialect", [CLASSIC, OPENMIR2])


def test_acks_use_the_dialects_word_and_fit_an_i32():
    assert CLASSIC.ack(True, 2**31 - 1) == b"+GOOD/2147483647"
    assert OPENMIR2.ack(True, 2**31 + 5) == b"+GD/5"
    assert OPENMIR2.unpack(b"+GD/5") == Ack(True, 5)
    assert CLASSIC.unpack(b"+FAIL/") == Ack(False, 0)


@pytest.mark.parametrize("payload", [b"", b"<" * 15, b"<" * 16 + b" ", b"+PWR", b"+GOOD/x"])
def test_what_is_neither_message_nor_ack_is_refused(payload):
    with pytest.raises(ProtocolError):
        CLASSIC.unpack(payload)


@both_dialects
def test_text_outside_gbk_is_replaced_and_a_nul_ends_it(dialect):
    assert dialect.decode_text(dialect.encode_text("盟😀\udc80\0tail")) == "盟??"
    assert dialect.decode_text(dialect.encode(b"a\xff")) == "a\ufffd"


def test_login_lines():
    line = LoginLine("tester", "勇士甲", 4711, 1200409180, "0123456789")
    assert line.format() == "**tester/勇士甲/4711/1200409180/0123456789"
    assert LoginLine.parse(line.format()) == line
    assert LoginLine.parse("**a/b/²") == ("a", "b", 0, 0, "")
    for text in ("", "a/b/2/0/0", "**a", "**/b/2/0/0"):
        with pytest.raises(ProtocolError):
            LoginLine.parse(text)


@both_dialects
@given(
    name=st.text(st.characters(exclude_characters="\0"), min_size=1),
    version=st.integers(0, 2**31 - 1),
)
def test_a_first_payload_gives_its_dialect_away(dialect, name, version):
    assert dialect_of(dialect.encode_text(f"**{name}/{name}/2/{version}/9")) is dialect
    assert dialect_of(dialect.pack(Message(CM.PROTOCOL, version))) is dialect
    password = Message(CM.IDPASSWORD, body=dialect.encode_text(f"{name}/secret"))
    assert dialect_of(dialect.pack(password)) is dialect
    assert dialect_of(dialect.pack(Message(CM.WALK, version))) is None


def test_only_old_clients_that_send_no_tick_get_the_old_ability_record():
    assert wants_old_ability(20020522)
    assert not wants_old_ability(20020522, notice_recog=1234)
    assert not wants_old_ability(CLASSIC.login_version)


def test_stats_survive_junk():
    for junk in (b"", b"stats", b"[1]", b"\xff", b"[" * 30_000):
        assert GateStats.from_bytes(junk) is None
    sent = b'{"clients":3,"bytes_up":"x","cpu_seconds":NaN,"frames_up":-1,"new":1,"refusals":%b}'
    assert GateStats.from_bytes(sent % b"7") == GateStats(clients=3)
    assert GateStats.from_bytes(sent % b'{"a":2,"b\\n":1,"c":null}').refusals == {"a": 2}


def notice_lines(text):
    body = CLASSIC.decode(CLASSIC.unpack(CLASSIC.refusal(text)[0]).body)
    *lines, rest = body.split(b" \x1b")
    assert rest == b""
    return [line.decode("gbk") for line in lines]


def test_a_long_notice_is_wrapped_between_words_and_before_no_full_stop():
    assert notice_lines("You are banned until 2027-01-01 12:00 UTC.\n\nReason: speed\\Bye") == [
        "You are banned until 2027-01-01 12:00",
        "UTC.",
        "",
        "Reason: speed",
        "Bye",
    ]
    assert notice_lines("封" * 20 + "。") == ["封" * 19, "封。"]


@given(st.text("ab 封。淺", max_size=200) | st.text("a", max_size=200))
def test_wrapping_keeps_every_character_whole_even_one_that_ends_in_the_backslash_byte(text):
    assert "淺".encode("gbk").endswith(b"\\")
    lines = notice_lines(text)
    assert all(len(line.encode("gbk")) <= 40 for line in lines)
    assert "".join(lines).replace(" ", "") == text.replace(" ", "")
