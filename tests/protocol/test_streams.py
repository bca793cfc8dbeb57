"""Both links give the same events however TCP splits and joins their bytes."""

import pytest

from m2sim.protocol import CLASSIC, CM, FrameReader, Message, ProtocolError, frame, link
from m2sim.protocol.frames import FrameTooLarge
from m2sim.protocol.link import GM, LinkReader, Packet

PAYLOADS = [CLASSIC.pack(Message(CM.SAY, n, body=b"<" * (n % 4))) for n in range(29)] + [b"+GOOD/7"]


def splits(stream):
    yield [stream]
    yield [bytes([byte]) for byte in stream]
    yield from ([stream[:cut], stream[cut:]] for cut in range(1, len(stream)))


def read_frames(parts, max_bytes=64):
    reader, payloads = FrameReader(max_bytes), []
    for part in parts:
        payloads += [] if reader.error else reader.feed(part)
    return payloads, reader.error and type(reader.error)


def test_thirty_frames_with_and_without_counters_and_with_probes_anywhere():
    stream = b"".join(frame(payload, n % 10 or None) for n, payload in enumerate(PAYLOADS))
    stream = b"*".join(stream[at : at + 23] for at in range(0, len(stream), 23))
    for parts in splits(stream):
        assert read_frames(parts) == (PAYLOADS, None)


@pytest.mark.parametrize(
    ("tail", "fault"),
    [
        (b"x#ab!", ProtocolError),
        (b"!", ProtocolError),
        (b"x" * 20, ProtocolError),
        (b"#" + b"<" * 9 + b"!#ab!", FrameTooLarge),
        (b"#" + b"<" * 9, FrameTooLarge),
    ],
)
def test_a_fault_keeps_the_frames_before_it(tail, fault):
    for parts in splits(b"#1ab!#<<<<<<<<!" + tail):
        assert read_frames(parts, max_bytes=10) == ([b"ab", b"<" * 8], fault)


def test_a_reader_that_has_failed_takes_no_more():
    reader = FrameReader(10)
    reader.feed(b"junk")
    with pytest.raises(ProtocolError, match="outside a frame"):
        reader.feed(b"#ab!")


def test_thirty_link_packets_with_noise_and_an_oversized_header_between_them():
    packets = [Packet(GM.DATA, n, n, 0, text, n % 2 == 1) for n, text in enumerate(PAYLOADS)]
    wire = [link.pack_text(*p[1:3], p.payload) if p.is_text else link.pack(*p[:5]) for p in packets]
    oversized = link.pack(GM.DATA)[:16] + (32768 - 20).to_bytes(4, "little")
    stream = b"".join([*wire[:9], b"\x55\xaa\x55" + bytes(40), *wire[9:20], oversized, *wire[20:]])
    for parts in splits(stream):
        reader = LinkReader()
        assert [packet for part in parts for packet in reader.feed(part)] == packets
        assert (reader.skipped_bytes, reader.pending_bytes) == (63, 0)


@pytest.mark.parametrize(
    ("payloads", "packet_count"),
    [([], 0), (PAYLOADS, 1), (PAYLOADS * 200, 4), ([b"<" * link.MAX_TEXT_BYTES] * 2, 2)],
)
def test_joined_frames_take_as_few_packets_as_fit(payloads, packet_count):
    packets = LinkReader().feed(link.pack_frames(1, 2, payloads))
    assert len(packets) == packet_count
    to_client = b"".join(frame(packet.payload) for packet in packets)
    assert FrameReader(40_000).feed(to_client) == payloads


def test_what_no_packet_can_hold_is_refused():
    with pytest.raises(ProtocolError, match="32746"):
        link.pack_frames(1, 2, [b"<", b"<" * (link.MAX_TEXT_BYTES + 1)])
    with pytest.raises(ProtocolError, match="32747"):
        link.pack(GM.TEST, payload=bytes(32748))
