from tests.cli.conftest import lumen  # noqa: F401
