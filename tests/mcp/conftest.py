from tests.query.recall.conftest import memory, own  # noqa: F401
