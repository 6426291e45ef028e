from tests.cli.conftest import home, learn, lumen  # noqa: F401
