"""Moving through a page without a pointer."""

from playwright.sync_api import Locator, Page

MOST_STEPS = 100


def tab_to(page: Page, target: Locator, key: str = "Tab") -> None:
    """Presses the key until the target has the focus."""
    for _ in range(MOST_STEPS):
        if target.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press(key)
    raise AssertionError(f"{key} does not reach {target}")
