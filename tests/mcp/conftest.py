from tests.recall.conftest import memory, own  # noqa: F401
