import pytest

pytest.register_assert_rewrite("support", "networks")

from support import write_hosts  # noqa: E402


@pytest.fixture
def pod(tmp_path):
    """A folder of five unlike hosts, and their exact totals."""
    return tmp_path / "pod", write_hosts(tmp_path / "pod", 5)
