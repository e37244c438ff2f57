"""A file's non-ASCII words in each candidate encoding, so that a reader can recognize the right one."""

import codecs
import re
from contextlib import suppress
from itertools import islice
from pathlib import Path

from sargent.tables.options import ENCODINGS
from sargent.tables.source import ByteSource

_MAX_CHUNKS, _MAX_WORDS, _MAX_WORD_BYTES = 64, 8, 60
# No supported multi-byte encoding uses these delimiters as a trailing byte.
_DELIMITERS = re.compile(rb'[\s,;"]+')


def preview_encodings(path: Path) -> dict[str, str]:
    """Decode the first non-ASCII words of a text file.

    Returns
    -------
    samples : dict
        The words, by each codec of `ENCODINGS` that can decode them. Empty if the file starts with 64 MB of ASCII,
        or is binary or UTF-16.
    """
    with path.open("rb") as file:
        chunks = islice(ByteSource(file, path.name, None).iter_chunks(), _MAX_CHUNKS)
        chunk = next((chunk for chunk in chunks if not chunk.isascii()), b"").removeprefix(codecs.BOM_UTF8)
    words = [word for word in dict.fromkeys(_DELIMITERS.split(chunk)) if not word.isascii()]
    if not words or b"\0" in chunk:
        return {}
    short_words = [word for word in words if len(word) <= _MAX_WORD_BYTES]
    sample, samples = b"  ".join(short_words[:_MAX_WORDS] or words[:1]), {}
    for codec in ENCODINGS.values():
        with suppress(UnicodeError):
            if codec != "utf-16":
                samples[codec] = sample.decode(codec)
    return samples
