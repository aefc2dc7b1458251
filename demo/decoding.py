"""From a file's bytes to its text: compression, then the encoding."""

import bz2
import codecs
import gzip
import lzma
import re
import zlib
from collections.abc import Callable
from pathlib import Path

from demo.corpus import InputError

SAVE_AS_CSV = 'Open it in your spreadsheet and save it as "CSV UTF-8".'

DECOMPRESSORS: dict[bytes, Callable[[bytes], bytes]] = {
    b"\x1f\x8b": gzip.decompress,
    b"\xfd7zXZ": lzma.decompress,
    b"BZh9": bz2.decompress,
}
OTHER_FORMATS = {
    b"PK\x03\x04": "a workbook (.xlsx, .ods) or a zip archive",
    b"\xd0\xcf\x11\xe0": "an Excel workbook (.xls)",
    b"%PDF": "a PDF document",
}
# UTF-32 comes first, since its little-endian mark starts with UTF-16's.
BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}

# Code pages, each with the commonest characters outside ASCII of the languages that use it.
TYPOGRAPHY = "‘’“”„–—…«»€£°©®™•\u00a0"
WESTERN = "áàâãäåæçéèêëíîïñóôõöøúüßÁÉÍÓÚÑÄÖÜ¿¡" + TYPOGRAPHY
CYRILLIC = "оеаинтсрвлі"
LATIN_PAGES = {
    "cp1252": WESTERN,
    "cp1250": "áąăâčćéęěíîłńóöőřśşšţúůüýźżž" + TYPOGRAPHY,
    "cp1254": "çğıİöşüÇÖŞÜ" + TYPOGRAPHY,
    "mac-roman": WESTERN,
    "cp850": WESTERN,
}
OTHER_PAGES = {
    "cp1251": CYRILLIC,
    "koi8-r": CYRILLIC,
    "cp866": CYRILLIC,
    "cp1253": "αοιετνσηυρςάέί",
    "cp1255": "יוהלארתמבש",
    "cp1256": "اليمونرتبة",
    "cp874": "านรอกเงมยว่้ั",
    "cp932": "のにはをたがでてとしいなるす、。",
    "gb18030": "的一是不了在人有我这中国和，。",
    "cp949": "이다는의에을하고가지한로은를",
}
MIN_COMMON_SHARE = 0.1
SAMPLE_BYTES = 1 << 20


def read_bytes(path: Path) -> bytes:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"it cannot be read: {error.strerror}. Check the path.") from error
    for magic, decompress in DECOMPRESSORS.items():
        if data.startswith(magic):
            try:
                data = decompress(data)
            except (OSError, EOFError, ValueError, lzma.LZMAError, zlib.error) as error:
                raise InputError(f"the archive is damaged ({error}). Copy it again.") from error
    for magic, name in OTHER_FORMATS.items():
        if data.startswith(magic):
            raise InputError(f"it is {name}, not CSV. {SAVE_AS_CSV}")
    return data


def guess_code_page(sample: bytes) -> str | None:
    """Accented Latin letters stand alone among ASCII ones; other scripts come in runs."""
    runs = re.findall(rb"[\x80-\xff]+", sample)
    pages = LATIN_PAGES if sum(map(len, runs)) < 2 * len(runs) else OTHER_PAGES

    def common_share(page: str) -> float:
        foreign = re.sub(r"[\x00-\x7f]+", "", sample.decode(page, "replace"))
        return sum(map(foreign.count, pages[page])) / len(foreign)

    best = max(pages, key=common_share)
    return best if common_share(best) >= MIN_COMMON_SHARE else None


def guess_encoding(data: bytes) -> str:
    for mark, encoding in BYTE_ORDER_MARKS.items():
        if data.startswith(mark):
            return encoding
    even, odd = data[0:SAMPLE_BYTES:2].count(0), data[1:SAMPLE_BYTES:2].count(0)
    if abs(even - odd) > min(len(data), SAMPLE_BYTES) / 50:
        return "utf-16-be" if even > odd else "utf-16-le"
    try:
        data.decode()
    except UnicodeDecodeError as error:
        start = max(error.start - SAMPLE_BYTES // 2, 0)
        sample = data[start : start + SAMPLE_BYTES]
        foreign = re.sub(r"[\x00-\x7f]+", "", sample.decode(errors="replace"))
        # Text that is mostly valid UTF-8 is damaged, and a code page would garble all of it.
        if foreign.count("\ufffd") > len(foreign) / 2:
            return guess_code_page(sample) or "utf-8"
    return "utf-8"


def decode(data: bytes, encoding: str) -> str:
    try:
        return data.decode(encoding)
    except LookupError as error:
        raise InputError(f"ENCODING={encoding} is unknown. Try utf-8 or cp1252.") from error
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        raise InputError(
            f"line {line} has the byte 0x{data[error.start]:02x}, which is not valid {encoding}. "
            f"Name the encoding, as in ENCODING=cp1252, or mend the file. {SAVE_AS_CSV}"
        ) from error


def read_text(path: Path, encoding: str | None, notes: list[str]) -> str:
    data = read_bytes(path)
    chosen = encoding or guess_encoding(data)
    text = decode(data, chosen).lstrip("\ufeff").rstrip("\x1a\0")
    if text.count("\0") > len(text) / 100 + 1:
        raise InputError(f"it is not a text file. {SAVE_AS_CSV}")
    if not encoding and not chosen.startswith("utf"):
        example = re.findall(r"\w*[^\x00-\x7f]\w*", text)[0][:30]
        notes.append(f'Encoding: {chosen}, a guess. If "{example}" is garbled, set ENCODING.')
    # A terminal's color code would stick to the next word, and PostgreSQL's text cannot hold NUL.
    return re.sub(r"\x1b\[[0-9;]*m", "", text).replace("\0", " ")
