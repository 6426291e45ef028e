"""Bytes to text."""

import io

import pytest

from lumen_pipeline.sources.streams import HEAD_BYTES, as_utf8, peekable

WESTERN = ["I run a café.", "My sister lives in Tromsø.", "I paid £5 and €7.", "Mañana voy a España.", "Renée’s “20°C”"]
FILLER = "We went down to the river before breakfast and rowed for an hour. "


def decoded(data):
    return as_utf8(peekable(io.BytesIO(data))).read().decode("utf-8-sig")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_a_few_accents_read_right_in_a_short_file_and_late_in_a_long_one(encoding):
    for text in (*WESTERN, *(f"{FILLER * 3000}{each}\n" for each in WESTERN[:2])):
        assert decoded(text.encode(encoding)) == text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Я живу в Москве и работаю врачом. По выходным мы с женой ездим на дачу.", "cp1251"),
        (
            "Mieszkam w Łodzi i pracuję jako nauczycielka. Mój mąż gra na skrzypcach, a córka uczy się włoskiego.",
            "cp1250",
        ),
        ("Μένω στην Αθήνα και δουλεύω ως δασκάλα σε ένα μικρό σχολείο κοντά στη θάλασσα.", "cp1253"),
        ("\x1b[31m├──┤ ░░ ¯\\_(ツ)_/¯ # coding: cp1252", "utf-8"),
        ("I run a café.\n" + "\0" * 5000, "utf-8"),
        ("x" * HEAD_BYTES + "\0" + "I row. " * HEAD_BYTES + "I run a café.", "utf-8"),
        ("Bydlím v Brně a pracuji jako učitelka. Můj muž hraje na housle.", "cp1250"),
    ],
    ids=range(7),
)
def test_other_text(text, encoding):
    assert decoded(text.encode(encoding)) == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("shift", range(4))
def test_a_character_may_span_the_end_of_a_block(encoding, shift):
    text = "x" * shift + "我住在北京😀" * HEAD_BYTES
    assert decoded(text.encode(encoding)) == text


def test_a_file_that_ends_within_a_character_loses_only_that():
    assert decoded("I run a café.\nIn Tromsø".encode()[:-1]) == "I run a café.\nIn Troms\ufffd"
