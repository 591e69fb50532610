import pytest

from cf4cf_cli.datasets.reading import ReadOptions, read_files


@pytest.fixture
def read(tmp_path):
    """Read bytes, or text in which ` / ` separates lines."""

    def read(content, **options):
        path = tmp_path / "ratings"
        path.write_bytes(content if isinstance(content, bytes) else content.replace(" / ", "\n").encode())
        return read_files([path], ReadOptions(**options))

    return read


@pytest.fixture(scope="session")
def pairs():
    """A reading as {(user, item): value}."""

    def pairs(reading):
        rows = reading.events.merged()
        values = [round(value, 3) for value in rows.values.tolist()]
        ids = reading.user_ids.take(rows.users).to_pylist(), reading.item_ids.take(rows.items).to_pylist()
        return dict(zip(zip(*ids, strict=True), values, strict=True))

    return pairs
