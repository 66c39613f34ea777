"""The page of `gnn serve`, in a real browser."""

import csv
import json
import os
import re
import subprocess
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import pytest
from keyboard import tab_to
from playwright.sync_api import Page, Route, expect

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"
SCRIPT = "<script>alert(1)</script>"
IMAGE = '"><img src=x onerror=alert(2)>'
PATH = "a/b?c&d=%41#é +"
EPISODES = [f"Star Wars: Episode {number}" for number in range(1, 14)]
FILMS = {
    "300": "Quiz Show (1994)",
    "box": "The Godfather Trilogy: 1972-1990 (1992)",
    "napoleon": "Napoleon Dynamite (2004)",
    **{f"sw{at}": title for at, title in enumerate(EPISODES)},
    "sparta": "300 (2007)",
    "mafia": "Godfather, The (1972)",
    "hitman": "Léon: The Professional (1994)",
    **{f"f{at}": f"Film {at}" for at in range(240)},
}

Serve = Callable[..., str]

expect.set_options(timeout=30_000)


def run(gnn: Path, *arguments: str | Path) -> dict[str, Any]:
    printed = subprocess.run([gnn, *arguments, "--json", "-q"], check=True, stdout=subprocess.PIPE)
    report: dict[str, Any] = json.loads(printed.stdout)
    return report


@pytest.fixture
def serve(gnn: Path, page: Page) -> Iterator[Serve]:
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
        # A request that is under way would fail once its server is gone.
        page.close()


@pytest.fixture(scope="module")
def shop(gnn: Path, tmp_path_factory: pytest.TempPathFactory) -> Path:
    model = tmp_path_factory.mktemp("shop") / "shop.gnn"
    run(gnn, "train", "@shop", "--model", "als", "--out", model)
    return model


@pytest.fixture(scope="module")
def films(gnn: Path, tmp_path_factory: pytest.TempPathFactory) -> Path:
    """A model of synthetic rows. Earlier films have more users, and `fan` has all but nine."""
    folder, ids = tmp_path_factory.mktemp("films"), list(FILMS)
    rows = [(f"u{user}", id, 0) for user in range(20) for id in ids[: user + 1] + ids[user::20]]
    rows += [("fan", id, 86_400 * day) for day, id in enumerate(ids[:-9], 1)]
    genres = ["Drama", "Crime|Drama", "Comedy; dark"]
    table = [(id, FILMS[id], genres[at % 3], 1700 + at) for at, id in enumerate(ids)]
    for name, header, lines in [
        ("rows.csv", ("user", "item", "time"), rows),
        ("items.csv", ("item", "title", "genre", "year"), table),
    ]:
        with (folder / name).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([header, *lines])
    inputs: list[str | Path] = [folder / "rows.csv", "--items", folder / "items.csv"]
    run(gnn, "train", *inputs, "--model", "als", "--dim", "8", "--out", folder / "films.gnn")
    return folder / "films.gnn"


@pytest.fixture(params=[1200, 390], ids=["wide", "phone"])
def width(request: pytest.FixtureRequest, page: Page, serve: Serve) -> Iterator[int]:
    """Runs a test on a wide screen and on a phone's, which the page must fit in the end.

    It asks for `serve` so that it ends before that closes the page.
    """
    page.set_viewport_size({"width": request.param, "height": 800})
    yield request.param
    assert page.evaluate("document.documentElement.scrollWidth") <= request.param


def enter(page: Page, text: str) -> None:
    page.locator("#who").fill(text)
    page.keyboard.press("Enter")


def settle(page: Page) -> None:
    expect(page.locator("#waiting")).to_be_empty()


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


@pytest.mark.usefixtures("width")
def test_enter_adds_the_film_that_was_meant(films: Path, serve: Serve, page: Page) -> None:
    page.goto(serve(films) + "/#history=")
    added = []
    for text, film in [("300", "sparta"), ("The Godfather", "mafia"), ("leon", "hitman")]:
        enter(page, text)
        added.append(film)
        expect(page.locator("#history .id")).to_have_text(added)
    enter(page, "The Godfather")
    expect(page.locator("#hints")).to_contain_text("is in the history already")
    expect(page.locator("#history .id")).to_have_text(added)


@pytest.mark.usefixtures("width")
def test_every_match_is_offered_and_a_double_click_adds_one(
    films: Path, serve: Serve, page: Page
) -> None:
    page.goto(serve(films) + "/#" + "&".join(f"history=sw{at}" for at in range(6)))
    page.locator("#who").fill("star wars")
    expect(page.locator("#hints")).to_contain_text("and 1 more")
    expect(page.locator("#hints .id")).to_have_text([f"sw{at}" for at in range(6, 12)])
    # The second click comes once the next film has taken the place of the first.
    page.locator("#hints button").first.hover()
    for count in (1, 2):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        settle(page)
    expect(page.locator("#history .id")).to_have_text([f"sw{at}" for at in range(7)])


def test_similar_items_attributes_and_shaping_are_those_of_the_commands(
    gnn: Path, films: Path, serve: Serve, page: Page, width: int, screenshots: Path
) -> None:
    def expect_list(item: str, *flags: str) -> None:
        rows = run(gnn, "similar", films, "--item", item, *flags)["rows"]
        expect(page.locator("#list > li > .name")).to_have_text(names(rows, "similar"))

    page.goto(serve(films) + "/#user=u0")
    page.get_by_label("Similar to Quiz Show").click()
    expect_list("300")
    enter(page, "leon")
    expect(page.locator("#item-title")).to_contain_text("Léon")
    expect(page.locator("#item-values button")).to_have_text(["Drama", "1718"])

    page.get_by_text("Attributes to filter by").click()
    chips = page.locator("#values button")
    expect(chips).to_have_text(["Drama 173", "Comedy; dark 86", "Crime 86"])
    expect(page.locator("#values")).to_contain_text("Numbers from 1700 to 1958")
    chips.nth(1).click()
    expect_list("hitman", "--where", "genre=Comedy; dark")
    chips.last.click()
    expect(page.get_by_label("Only where")).to_have_value("genre=Comedy; dark|Crime")
    expect(chips.last).to_have_attribute("aria-pressed", "true")

    page.get_by_text("Variety and new items").click()
    page.get_by_label("Diversity").fill("0.5")
    page.get_by_label("At most").fill("genre=3")
    page.keyboard.press("Enter")
    shaping = ["--diversity", "0.5", "--max-per", "genre=3"]
    expect_list("hitman", "--where", "genre=Comedy; dark|Crime", *shaping)
    expect(page.locator("#list-end")).to_contain_text("Only 6 items")
    page.screenshot(path=screenshots / f"server-similar-{width}.png", full_page=True)
    page.get_by_label("Find a value").fill("napo")
    expect(chips).to_have_text(["Napoleon Dynamite (2004) 1"])
    page.get_by_label("Find a value").fill("star wars")
    page.locator("#values").get_by_role("button", name="and 1 more").click()
    expect(chips).to_have_text([f"{title} 1" for title in sorted(EPISODES)])


@pytest.mark.usefixtures("width")
def test_a_list_is_for_the_id_in_the_field_and_waiting_shows(
    films: Path, serve: Serve, page: Page
) -> None:
    page.goto(serve(films) + "/#user=u0")
    expect(page.locator("#list-title")).to_have_text("Recommended for u0")
    settle(page)
    held: list[Route] = []
    page.route("**/v1/recommend", lambda route: held.append(route))
    page.locator("#who").fill("u7")
    with page.expect_request("**/v1/recommend"):
        page.get_by_label("Include seen items").check()
    expect(page.locator("#waiting")).to_have_text("Waiting for the server…")
    expect(page.locator("#waiting")).to_be_in_viewport()
    expect(page.locator("#results")).to_have_css("opacity", "0.45")
    held.pop().continue_()
    expect(page.locator("#list-title")).to_have_text("Recommended for u7")
    expect(page.locator("#results")).to_have_attribute("aria-busy", "false")
    settle(page)


@pytest.mark.usefixtures("width")
def test_back_keeps_a_built_history(films: Path, serve: Serve, page: Page) -> None:
    page.goto(serve(films) + "/#user=u0")
    tab, ids = page.get_by_role("button", name="A new history", exact=True), ["sw1", "f7"]
    tab.click()
    for count, id in enumerate(ids, 1):
        enter(page, id)
        expect(page.locator("#history .id")).to_have_text(ids[:count])
    page.go_back()
    expect(page.locator("#list-title")).to_have_text("Recommended for u0")
    page.reload()
    tab.click()
    expect(page.locator("#history .id")).to_have_text(ids)


@pytest.mark.parametrize("longest", [1000, 40])
def test_a_long_history_is_edited_whole(
    longest: int, films: Path, serve: Serve, page: Page
) -> None:
    page.goto(serve(films, "--max-k", "100", "--max-history", str(longest)) + "/#user=fan")
    page.get_by_role("button", name="Edit it as a new history").click()
    expect(page.locator("#list-title")).to_have_text("Recommended for this history")
    expect(page.locator("#history .id")).to_have_text(list(FILMS)[:-9])
    listed = page.locator("#list > li > .name .id").all_inner_texts()
    assert sorted(listed) == sorted(list(FILMS)[-9:])
    is_told = "only the newest shape the list" in page.locator("#history-note").inner_text()
    assert is_told == (longest == 40)


@pytest.mark.usefixtures("width")
def test_a_changed_token_is_asked_for(
    films: Path, serve: Serve, page: Page, faults: list[str]
) -> None:
    page.goto(serve(films, "--token", "new") + "/#history=sw1")
    page.get_by_label("token").fill("new")
    page.keyboard.press("Enter")
    expect(page.locator("#history .id")).to_have_text(["sw1"])
    settle(page)
    # As after a restart with another token, the page holds one that the server does not take.
    page.evaluate("sessionStorage.setItem('token', 'old')")
    page.locator("#who").fill("leon")
    expect(page.get_by_role("alert")).to_contain_text("token has changed")
    expect(page.get_by_label("token")).to_be_focused()
    page.keyboard.type("new\n")
    expect(page.locator("#history .id")).to_be_visible()
    expect(page.get_by_role("alert")).to_be_hidden()
    assert "401" in faults.pop()


@pytest.mark.usefixtures("width")
def test_the_page_works_by_keyboard(films: Path, serve: Serve, page: Page) -> None:
    def press(name: str, key: str = "Tab") -> None:
        settle(page)
        tab_to(page, page.get_by_role("button", name=name).first, key)
        page.keyboard.press("Enter")

    page.goto(serve(films))
    press("A new history")
    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    page.keyboard.type("godfather")
    press("Trilogy")
    expect(page.locator("#who")).to_be_focused()
    press("Godfather, The")
    expect(page.locator("#history .id")).to_have_text(["box", "mafia"])
    press("Remove box")
    expect(page.get_by_label("Remove mafia")).to_be_focused()
    press("Similar to Godfather, The", "Shift+Tab")
    expect(page.locator("#list-title")).to_be_focused()
    expect(page.locator("#item-title")).to_contain_text("Godfather, The")
    tab_to(page, page.get_by_text("Attributes to filter by"), "Shift+Tab")
    page.keyboard.press("Enter")
    press("Crime 86")
    expect(page.get_by_label("Only where")).to_have_value("genre=Crime")


def test_a_fallback_says_that_the_user_is_unknown(films: Path, serve: Serve, page: Page) -> None:
    page.goto(serve(films, "--fallback", "popular") + "/#user=nobody")
    expect(page.locator("#list-title")).to_have_text("Popular items")
    expect(page.locator("#list-note")).to_have_text("The model does not know this user.")


def test_a_user_with_only_attributes_gets_a_list(
    films: Path, serve: Serve, page: Page, tmp_path: Path
) -> None:
    users = [f"u{user},town{user % 2}" for user in range(20)]
    (tmp_path / "users.csv").write_text("\n".join(["user,town", *users, "zoe,town1"]))
    page.goto(serve(films, "--users", tmp_path / "users.csv") + "/#user=u0")
    expect(page.locator("#history-card")).to_be_visible()
    enter(page, "zoe")
    expect(page.locator("#list-title")).to_have_text("Recommended for zoe")
    expect(page.locator("#list-note")).to_contain_text("attributes")
    expect(page.locator("#history-card")).to_be_hidden()


def test_back_keeps_an_item_that_was_added_elsewhere(films: Path, serve: Serve, page: Page) -> None:
    page.goto(serve(films) + "/#history=sw1")
    page.locator("#list-card").get_by_role("button", name="Similar").first.click()
    page.get_by_role("button", name="Add it to the history").click()
    expect(page.locator("#history .id")).to_have_count(2)
    page.go_back()
    page.go_back()
    expect(page).to_have_url(re.compile("#history=sw1$"))
    settle(page)
    expect(page.locator("#history .id")).to_have_count(2)
