"""The page of `gnn serve`, in a real browser."""

import csv
import json
import os
import subprocess
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import pytest
from playwright.sync_api import Page, expect

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"
SCRIPT = "<script>alert(1)</script>"
IMAGE = '"><img src=x onerror=alert(2)>'
PATH = "a/b?c&d=%41#é +"

Serve = Callable[..., str]

expect.set_options(timeout=30_000)


def run(gnn: Path, *arguments: str | Path) -> dict[str, Any]:
    printed = subprocess.run([gnn, *arguments, "--json", "-q"], check=True, stdout=subprocess.PIPE)
    report: dict[str, Any] = json.loads(printed.stdout)
    return report


@pytest.fixture
def serve(gnn: Path) -> Iterator[Serve]:
    """Starts a server on a free port, and gives its address."""
    variables = {name: value for name, value in os.environ.items() if name != "GNN_TOKEN"}
    with ExitStack() as servers:

        def start(*arguments: str | Path) -> str:
            command = [gnn, "serve", *arguments, "--port", "0", "-q"]
            server = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=variables)
            servers.enter_context(server)
            servers.callback(server.kill)
            assert server.stdout is not None
            return server.stdout.readline().strip()

        yield start


@pytest.fixture(scope="module")
def shop(gnn: Path, tmp_path_factory: pytest.TempPathFactory) -> Path:
    model = tmp_path_factory.mktemp("shop") / "shop.gnn"
    run(gnn, "train", "@shop", "--model", "als", "--out", model)
    return model


def names(rows: list[dict[str, Any]], key: str = "item") -> list[str]:
    return [f"{row['title']} {row[key]}" for row in rows]


def test_a_users_list_and_reasons_are_those_of_the_commands(
    gnn: Path, shop: Path, serve: Serve, page: Page, screenshots: Path
) -> None:
    page.goto(serve(shop))
    example = page.locator("#hints button").nth(1)
    user = example.inner_text()
    example.click()
    rows = run(gnn, "recommend", shop, "--user", user)["rows"]
    expect(page.locator("#list > li > .name")).to_have_text(names(rows))
    expect(page.locator(".score").first).to_have_text(f"{rows[0]['score']:.3f}")
    why = run(gnn, "explain", shop, "--user", user, "--item", rows[0]["item"], "-k", "3")
    reasons = page.locator(".reasons").first.locator(".name")
    expect(reasons).to_have_text(names(why["history"], "id"))
    expect(page.locator("#history li")).to_have_count(len(why["history"]) + why["others"])

    page.screenshot(path=screenshots / "server-wide.png")
    page.emulate_media(color_scheme="dark")
    page.screenshot(path=screenshots / "server-dark.png")
    page.emulate_media(color_scheme="light")
    page.set_viewport_size({"width": 360, "height": 1100})
    page.screenshot(path=screenshots / "server-narrow.png")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360

    page.get_by_label("Length").fill("4")
    page.get_by_label("Only where").fill(f"title!={rows[0]['title']}")
    page.keyboard.press("Enter")
    others = [row for row in rows if row["title"] != rows[0]["title"]]
    expect(page.locator("#list > li > .name")).to_have_text(names(others[:4]))


def test_a_history_can_be_built_and_taken_apart(
    gnn: Path, shop: Path, serve: Serve, page: Page, screenshots: Path
) -> None:
    page.goto(serve(shop))
    page.get_by_role("button", name="A new history").click()
    expect(page.locator("#list-title")).to_have_text("Popular items")
    first, second = run(gnn, "recommend", shop, "--history", "-k", "2")["rows"]
    page.locator("#who").fill(first["title"].upper())
    page.locator("#hints button", has_text=first["item"]).click()
    page.locator("#who").fill(second["item"])
    page.keyboard.press("Enter")
    rows = run(gnn, "recommend", shop, "--history", first["item"], second["item"])["rows"]
    for _ in range(2):
        expect(page.locator("#history .name")).to_have_text(names([first, second]))
        expect(page.locator("#list > li > .name")).to_have_text(names(rows))
        expect(page.locator(".reasons").first.locator(".bar")).not_to_have_count(0)
        page.screenshot(path=screenshots / "server-history.png")
        page.reload()
    page.get_by_label(f"Remove {first['item']}").click()
    expect(page.locator("#history .name")).to_have_text(names([second]))
    page.go_back()
    expect(page.locator("#history .name")).to_have_text(names([first, second]))


def test_ids_and_titles_stay_text(
    gnn: Path, serve: Serve, page: Page, faults: list[str], tmp_path: Path
) -> None:
    tables: dict[str, list[tuple[str, ...]]] = {
        "rows.csv": [
            ("user", "item"),
            *[(PATH, SCRIPT), (SCRIPT, SCRIPT), (SCRIPT, PATH), ("cy", PATH), ("cy", "pen")],
        ],
        "items.csv": [("item", "title", "<i>"), (SCRIPT, IMAGE, "1"), (PATH, SCRIPT, "2")],
    }
    for name, rows in tables.items():
        with (tmp_path / name).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)
    model, items = tmp_path / "odd.gnn", tmp_path / "items.csv"
    run(gnn, "train", tmp_path / "rows.csv", "--model", "itemknn", "--items", items, "--out", model)
    url = serve(model)
    page.goto(url)
    page.locator("#who").fill(PATH)
    page.keyboard.press("Enter")
    for _ in range(2):
        expect(page.locator("#list-title")).to_have_text(f"Recommended for {PATH}")
        expect(page.locator("#history .name")).to_have_text([f"{IMAGE} {SCRIPT}"])
        expect(page.locator("#list > li > .name").first).to_have_text(f"{SCRIPT} {PATH}")
        expect(page.locator(".reasons .name").first).to_have_text(f"{IMAGE} {SCRIPT}")
        expect(page.locator("body script, body img, body i")).to_have_count(0)
        page.reload()
    page.get_by_role("button", name="Edit it as a new history").click()
    page.locator("#who").fill("b?c")
    page.locator("#hints button", has_text=PATH).click()
    page.reload()
    expect(page.locator("#history .id")).to_have_text([SCRIPT, PATH])

    page.goto(f"{url}/#{urlencode({'user': SCRIPT + '?'})}")
    expect(page.get_by_role("alert")).to_contain_text(f'unknown user "{SCRIPT}?"')
    expect(page.locator("#results")).to_be_hidden()
    assert "404" in faults.pop()


def test_the_page_asks_for_the_token(serve: Serve, page: Page, screenshots: Path) -> None:
    page.goto(serve(FIXTURES / "shop.gnn", "--token", "s3cret", "--max-k", "2") + "/#user=u0")
    page.get_by_label("token").fill("wrong ✓")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("The token is wrong.")
    page.screenshot(path=screenshots / "server-token.png")
    page.get_by_label("token").fill("s3cret")
    page.keyboard.press("Enter")
    expect(page.locator("#list > li")).to_have_count(2)
    page.reload()
    expect(page.locator(".reasons .bar")).to_have_count(4)
    assert "s3cret" not in page.url


def test_each_kind_of_model_shows_the_reasons_that_it_has(
    serve: Serve, page: Page, screenshots: Path
) -> None:
    page.goto(serve(FIXTURES / "disenhan.gnn") + "/#user=u0")
    expect(page.locator(".reasons").first).to_contain_text("+0.756its brand: b1")
    page.screenshot(path=screenshots / "server-disenhan.png")
    page.goto(serve(FIXTURES / "ratings.gnn") + "/#user=u0")
    expect(page.locator("#list-note")).to_have_text("This model gives no reasons.")
    expect(page.get_by_role("button", name="new history")).to_have_count(0)
