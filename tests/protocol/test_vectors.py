"""Against the output of the original programs."""

import json

import pytest

from m2sim.protocol import CLASSIC, CM, OPENMIR2, SM, FrameReader, Message, frame, link, records
from m2sim.protocol.link import GM, LinkReader, Packet


def vectors(shared, kind):
    path = shared / "reference" / "protocol-vectors.json"
    found = [v for v in json.loads(path.read_text("utf-8"))["vectors"] if v["kind"] == kind]
    assert found
    return found


@pytest.mark.parametrize(("kind", "dialect"), [("bytes", CLASSIC), ("bytes_openmir2", OPENMIR2)])
def test_bytes_encode_and_decode_like_the_originals(shared, kind, dialect):
    for vector in vectors(shared, kind):
        raw, encoded = bytes.fromhex(vector["raw_hex"]), vector["encoded"].encode()
        assert dialect.encode(raw) == encoded
        assert dialect.decode(encoded) == raw


def test_text_is_gbk(shared):
    for vector in vectors(shared, "text"):
        assert CLASSIC.encode_text(vector["text"]) == vector["encoded"].encode()
        assert CLASSIC.decode_text(vector["encoded"].encode()) == vector["text"]


def feature_of(fields):
    if "appearance" in fields:
        return records.monster_feature(fields["race_img"], fields["appearance"], fields["weapon"])
    return records.player_feature(**{k: fields[k] // 2 for k in ("weapon", "hair", "dress")})


def raw_part(part):
    if part["type"] == "text":
        return part["text"].encode("gbk")
    if part["type"] == "TCharDesc":
        return records.char_desc(feature_of(part["feature_fields"]), part["status"])
    if part["type"] == "TMessageBodyWL":
        feature = feature_of(part["feature_fields"])
        return records.body_wl(feature, part["status"], part["tag1"], part["tag2"])
    old = part["type"] == "TOAbility"
    level, *values = part["fields"].values()
    ranges = [divmod(value, 256 if old else 65536)[::-1] for value in values[:5]]
    return records.Ability(level, *ranges, *values[5:]).pack(old=old)


def test_messages_are_framed_like_the_originals(shared):
    for vector in vectors(shared, "message"):
        side, name = vector["name"].split()[0].split("_", 1)
        body = b"".join(CLASSIC.encode(raw_part(part)) for part in vector["body_parts"])
        fields = (vector[field] for field in ("recog", "param", "tag", "series"))
        message = Message({"CM": CM, "SM": SM}[side][name], *fields, body)
        wire = vector["frame"].encode()
        assert frame(CLASSIC.pack(message), vector.get("counter")) == wire
        assert [CLASSIC.unpack(payload) for payload in FrameReader(200).feed(wire)] == [message]


def test_link_control_packets_match_the_originals(shared):
    for vector in vectors(shared, "gate_control"):
        ident = GM[vector["name"].removeprefix("GM_")]
        ids = vector["socket"], vector["gate_index"], vector["user_index"]
        wire, address = bytes.fromhex(vector["link_hex"]), vector["payload_text"]
        assert (link.pack_open(*ids[:2], address) if address else link.pack(ident, *ids)) == wire
        assert LinkReader().feed(wire) == [Packet(ident, *ids, wire[20:])]
        assert link.unpack_address(wire[20:]) == (address or "")


def test_m2_reads_what_the_original_gate_forwards(shared):
    login, walk, _, say = (
        [packet.payload for packet in LinkReader().feed(bytes.fromhex(vector["link_hex"]))]
        for vector in vectors(shared, "gate_up")
    )
    line = records.LoginLine.parse(CLASSIC.decode_text(link.unpack_login(*login)))
    assert line == ("tester", "勇士甲", 4711, CLASSIC.login_version, CLASSIC.login_code)
    assert link.unpack_message(*walk) == Message(CM.WALK, records.cell_recog(330, 270), tag=2)
    assert link.unpack_message(*say) == Message(CM.SAY, body=CLASSIC.encode_text("hello"))


def test_m2_writes_what_the_original_m2_wrote(shared):
    for vector in vectors(shared, "gate_down"):
        ids = vector["socket"], vector["gate_index"]
        said = CLASSIC.unpack(vector["client_frame"][1:-1].encode())
        if vector["length"] < 0:
            packet = link.pack_frames(*ids, [CLASSIC.ack(*said)])
        else:
            packet = link.pack_message(*ids, said)
        assert packet.hex() == vector["link_hex"]
