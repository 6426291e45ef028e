from tests.shell.conftest import home, learn, lumen  # noqa: F401
