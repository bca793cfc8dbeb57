"""The struct code of the per-packet path equals the construct declarations."""

import base64

import pytest
from hypothesis import given
from hypothesis import strategies as st

from m2sim.protocol import CLASSIC, CM, OPENMIR2, SM, Message, layouts, link, records
from m2sim.protocol.dialects import DIALECTS
from m2sim.protocol.link import GM, LinkReader, Packet
from m2sim.protocol.sixbit import ALPHABET
from tests.protocol import message_tables

U8, U16, U32 = (st.integers(0, 2**bits - 1) for bits in (8, 16, 32))
I32 = st.integers(-(2**31), 2**31 - 1)
SHAPE = st.integers(0, 127)
ANY_DIALECT = st.sampled_from(list(DIALECTS.values()))


@given(st.binary(max_size=40))
def test_the_classic_code_is_six_bits_at_a_time(raw):
    bits = "".join(f"{byte:08b}" for byte in raw)
    groups = (bits[at : at + 6].ljust(6, "0") for at in range(0, len(bits), 6))
    assert CLASSIC.encode(raw) == bytes(0x3C + int(group, 2) for group in groups)


@given(ANY_DIALECT, st.binary(max_size=40))
def test_both_codes_round_trip_within_the_alphabet(dialect, raw):
    encoded = dialect.encode(raw)
    assert len(encoded) == len(base64.b64encode(raw).rstrip(b"="))
    assert set(encoded) <= set(ALPHABET)
    assert dialect.decode(encoded) == raw


@given(ANY_DIALECT, st.lists(st.integers(0x3C, 0xFF)).map(bytes), st.integers(0, 0x3B))
def test_decoding_wraps_high_characters_and_gives_nothing_for_low_ones(dialect, encoded, low):
    wrapped = bytes(ALPHABET[(char - 0x3C) % 64] for char in encoded)
    assert dialect.decode(encoded) == dialect.decode(wrapped)
    assert len(dialect.decode(encoded)) == len(encoded) * 6 // 8
    assert dialect.decode(encoded + bytes([low])) == b""


@given(ANY_DIALECT, st.builds(Message, U16, I32, U16, U16, U16, st.binary(max_size=9)), I32, U16)
def test_messages_on_both_links(dialect, message, socket, slot):
    message = message._replace(body=dialect.encode(message.body))
    raw = layouts.HEADER.build(message._asdict())
    assert dialect.pack(message) == dialect.encode(raw) + message.body
    assert dialect.unpack(dialect.pack(message)) == message
    packet = layouts.LINK_PACKET.parse(link.pack_message(socket, slot, message))
    assert (packet.ident, packet.socket, packet.slot) == (GM.DATA, socket, slot)
    assert packet.payload == raw + (message.body and message.body + b"\0")
    assert link.unpack_message(packet.payload) == message


@given(U16, I32, U16, U16, st.binary(max_size=30))
def test_link_packets(ident, socket, slot, user_index, payload):
    plain = Packet(ident, socket, slot, user_index, payload)
    wire = layouts.LINK_PACKET.build(plain._asdict() | {"length": len(payload)})
    text = Packet(GM.DATA, socket, slot, 0, payload, True)
    signed = {"length": -len(payload) - 1, "payload": payload + b"\0"}
    text_wire = layouts.LINK_PACKET.build(text._asdict() | signed)
    assert (link.pack(*plain[:5]), link.pack_text(socket, slot, payload)) == (wire, text_wire)
    assert LinkReader().feed(wire + text_wire) == [plain, text]


@given(st.integers(0, 1), SHAPE, SHAPE, SHAPE, U32)
def test_a_players_look(sex, hair, dress, weapon, status):
    feature = records.player_feature(sex, hair, dress, weapon)
    fields = {"hair": 2 * hair + sex, "dress": 2 * dress + sex, "weapon": 2 * weapon + sex}
    raw = layouts.CHAR_DESC.build({"feature": fields, "status": status})
    assert records.char_desc(feature, status) == raw
    assert records.read_char_desc(raw) == (feature, status)


@given(U8, U16, U8, U32, I32, I32)
def test_a_monsters_look(race_image, appearance, weapon, status, tag1, tag2):
    fields = {"race_image": race_image, "appearance": appearance, "weapon": weapon}
    raw = layouts.BODY_WL.build({"feature": fields, "status": status, "tag1": tag1, "tag2": tag2})
    assert records.body_wl(records.monster_feature(**fields), status, tag1, tag2) == raw


@given(st.builds(records.Ability, U16, *[st.tuples(U8, U8)] * 5, *[U16] * 4, U32, U32, *[U8] * 6))
def test_both_ability_records(ability):
    assert ability.pack() == layouts.ABILITY.build(ability._asdict())
    assert ability.pack(old=True) == layouts.OLD_ABILITY.build(ability._asdict())


@given(U16, U16, U16)
def test_an_actions_cell(x, y, direction):
    recog = records.cell_recog(x, y)
    raw = layouts.MESSAGES["CM_RUN"].build(
        {"x": x, "y": y, "ident": CM.RUN, "direction": direction}
    )
    assert CLASSIC.header(CM.RUN, recog, 0, direction, 0) == CLASSIC.encode(raw)
    assert records.recog_cell(recog) == (x, y)


@pytest.mark.parametrize("side", [CM, SM])
def test_every_message_is_declared_and_builds_what_it_parses(side):
    for ident in side:
        layout = layouts.MESSAGES[f"{side.__name__}_{ident.name}"]
        raw = link.pack_message(0, 0, Message(ident))[20:] + OPENMIR2.encode(bytes(148))
        parsed = layout.parse(raw, dialect=OPENMIR2)
        assert parsed.ident == ident
        assert layout.build(parsed, dialect=OPENMIR2)[:12] == raw[:12]


def test_the_manuals_tables_are_those_of_the_layouts():
    assert message_tables.PAGE.read_text("utf-8") == message_tables.fresh_page(), "run `make docs`"


def test_an_account_record():
    raw = layouts.USER_ENTRY.build({"account": "传奇", "password": "0123456789"})
    assert records.user_entry("传奇", "0123456789") == raw
    assert raw[:12] == b"\4\xb4\xab\xc6\xe6" + bytes(6) + b"\n"
