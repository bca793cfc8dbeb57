import pytest
from hypothesis import given
from hypothesis import strategies as st

from m2sim.protocol import CLASSIC
from m2sim.protocol.text import UnsendableText, to_gbk, unsendable


@given(st.text(st.characters(max_codepoint=0x9FFF) | st.characters()))
def test_text_is_either_refused_or_arrives_unchanged(text):
    arrives = CLASSIC.decode_text(CLASSIC.encode_text(text)) == text
    assert arrives == (not unsendable(text))


def test_each_character_that_gbk_lacks_is_named_once():
    with pytest.raises(UnsendableText) as refusal:
        to_gbk("Größe 传奇 ö 😀\0", "the name")
    assert str(refusal.value).startswith(
        "the name holds 'ö' (U+00F6), 'ß' (U+00DF), '😀' (U+1F600), '\\x00' (U+0000), which"
    )
    assert to_gbk("传奇 é") == b"\xb4\xab\xc6\xe6 \xa8\xa6"
