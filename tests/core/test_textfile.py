import pytest

from aurelio.core.errors import InputError
from aurelio.core.textfile import decode_text, encoding_of

WESTERN = [
    "café",
    "Déploiement à Zürich, très tôt.",
    "It’s a “quote” – for €5…",
    "Größe und Maße",
    "¿Mañana, sí?",
]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("line", WESTERN)
def test_text_reads_the_same_however_it_was_saved(line, encoding):
    assert decode_text(f"# Notes\r\n{line}\r\n".encode(encoding), "a.md") == f"# Notes\n{line}\n"


@pytest.mark.parametrize(
    ("line", "encoding"),
    [
        ("Добавлена логика", "cp1251"),
        ("Привет, мир", "koi8-r"),
        ("Zażółć gęślą jaźń", "cp1250"),
        ("Příliš žluťoučký kůň", "cp1250"),
        ("część", "cp1250"),
        ("A művelet előtt mentse a fájlt", "cp1250"),
        ("İstanbul'da yağmur", "cp1254"),
        ("Καλημέρα κόσμε", "cp1253"),
        ("日本語のテキストです", "shift_jis"),
        ("中文注释", "gbk"),
    ],
)
def test_another_code_page_is_refused_and_not_misread(line, encoding):
    with pytest.raises(
        InputError, match=r"a\.md is not valid UTF-8 text: line 201 .* save the file as UTF-8"
    ):
        decode_text(("import os\n" * 200 + line).encode(encoding), "a.md")


def test_one_stray_byte_is_named_or_replaced_and_garbles_nothing_else():
    data = "Zürich\n".encode() + b"caf\xe9\n"
    with pytest.raises(InputError, match="line 2 has the byte 0xE9"):
        decode_text(data, "a.md")
    assert decode_text(data, "a.md", "replace") == "Zürich\ncaf\ufffd\n"


def test_a_stray_byte_after_much_english_does_not_make_it_windows_1252():
    data = ("The release is planned for the end of the week.\n" * 100 + "Zürich\n").encode() + b"caf\xe9\n"
    with pytest.raises(InputError, match="line 102 has the byte 0xE9"):
        decode_text(data, "a.md")


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_a_byte_order_mark_gives_the_order_to_write_back(encoding):
    assert encoding_of("\ufeff日本語".encode(encoding)) == encoding
