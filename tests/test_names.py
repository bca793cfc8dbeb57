"""Names that a player cannot tell apart are one."""

import string
import unicodedata

import pytest

from m2sim.names import name_key

GBK = "".join(
    bytes([lead, trail]).decode("gbk", "ignore").strip(string.printable + "\x7f")
    for lead in range(0x81, 0xFF)
    for trail in range(0x40, 0xFF)
)
# Beyond what NFKC folds, all of GBK that Unicode's confusables.txt pairs with Latin letters.
CONFUSABLES = (
    "‖ll ×x ∨v ∪u ∥ll ∞oo ∣l ╳x ɑa ɡg 〇o Αa Βb Εe Ζz Ηh Ιi Κk Μm Νn Οo Ρp Τt Υy Χx αa γy ιi νv οo "
    "ρp σo υu Аa Вb Еe Кk Мm Нh Оo Рp Сc Тt Уy Хx Ыbl Ьb аa гr еe оo рp сc уy хx"
)
BY_EYE = "ωw ηn μu пn ∩n ○o ｜l 丨l 〡l ㄒt 丅t ㄚy 丫y ㄨx 〤x ㄩu Ⅴv ⅲiii ㎜mm"


@pytest.mark.parametrize("pairs", [CONFUSABLES, BY_EYE])
def test_look_alikes_of_latin_letters_are_those_letters(pairs):
    assert [pair for pair in pairs.split() if name_key(f"B{pair[0]}") != f"b{pair[1:]}"] == []


def test_every_latin_letter_of_gbk_is_a_plain_one():
    letters = [c for c in GBK if unicodedata.name(c, "").startswith(("LATIN", "FULLWIDTH LATIN"))]
    assert len(letters) == 30 + 52
    assert set(map(name_key, letters)) == set(string.ascii_lowercase)


def test_a_key_is_its_own_key_and_no_twins_key_is_another_names():
    for c in GBK:
        assert name_key(key := name_key(c)) == key
        assert name_key(c.casefold()) != c.casefold() or key == c.casefold()


def test_everyday_chinese_characters_stay_apart():
    everyday = [c for c in GBK if c >= "一" and c.encode("gb2312", "ignore") and c < "\ua000"]
    assert len(set(map(name_key, everyday))) == len(everyday) == 6763
