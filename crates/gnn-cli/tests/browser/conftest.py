"""Fixtures for the tests that open the program's pages in a real browser.

GNN_BIN names the program (default: target/release/gnn), and GNN_SCREENSHOTS a folder that keeps
the screenshots.
"""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import Browser, ConsoleMessage, Dialog, Page, Route, sync_playwright

ROOT = Path(__file__).resolve().parents[4]
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="session")
def gnn() -> Path:
    """The program under test."""
    program = Path(os.environ.get("GNN_BIN", ROOT / "target/release/gnn")).resolve()
    if not program.is_file():
        pytest.fail(f"{program} does not exist: run `cargo build --release`, or set GNN_BIN")
    return program


@pytest.fixture(scope="session")
def screenshots(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """The folder for screenshots."""
    folder = Path(os.environ.get("GNN_SCREENSHOTS") or tmp_path_factory.mktemp("screenshots"))
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@pytest.fixture(scope="session")
def browser() -> Iterator[Browser]:
    """Headless Chromium, found on the PATH."""
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.fail("chromium is not on the PATH")
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=program, args=QUIET)
        yield launched
        launched.close()


@pytest.fixture
def faults() -> list[str]:
    """What has gone wrong in `page`. A test that provokes a fault removes it from here."""
    return []


@pytest.fixture
def page(browser: Browser, faults: list[str]) -> Iterator[Page]:
    """A page that fails its test on a console error, a dialog, or a request to another machine."""

    def on_console(message: ConsoleMessage) -> None:
        if message.type == "error":
            faults.append(f"console: {message.text}")

    def on_dialog(dialog: Dialog) -> None:
        faults.append(f"dialog: {dialog.message}")
        dialog.dismiss()

    def on_request(route: Route) -> None:
        url = urlsplit(route.request.url)
        if url.scheme == "file" or url.hostname in ("127.0.0.1", "::1", "localhost"):
            route.continue_()
        else:
            faults.append(f"request: {route.request.url}")
            route.abort()

    context = browser.new_context(viewport={"width": 1200, "height": 800})
    context.route("**/*", on_request)
    opened = context.new_page()
    opened.on("console", on_console)
    opened.on("dialog", on_dialog)
    opened.on("pageerror", lambda error: faults.append(f"script: {error.message}"))
    yield opened
    context.close()
    assert not faults
