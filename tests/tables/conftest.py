import pytest

from sargent.tables import source
from sargent.tables.delimited import line_buffer
from sargent.tables.delimited import reader as delimited
from sargent.tables.options import ReadOptions
from sargent.tables.reading import read_table


@pytest.fixture
def read(tmp_path):
    """Read text or bytes as a file, with any overrides."""

    def read_content(content, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, ReadOptions(**options))

    return read_content


@pytest.fixture
def small_blocks(monkeypatch):
    """Make a file of a few kilobytes take many blocks."""
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 700)
    monkeypatch.setattr(line_buffer, "MIN_LAST_BLOCK_BYTES", 300)
    monkeypatch.setattr(source, "CHUNK_BYTES", 500)
