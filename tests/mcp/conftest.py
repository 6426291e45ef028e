from tests.query.recall.conftest import own  # noqa: F401
