from tests.console.conftest import browser, new_console

__all__ = ["browser", "new_console"]
