"""The pages of `--report`, in a real browser."""

import csv
import subprocess
from collections.abc import Callable, Iterable
from pathlib import Path

import pytest
from keyboard import tab_to
from playwright.sync_api import Locator, Page, expect

Show = Callable[[str], None]

SHOP = "shop.csv --items items.csv"
CALLS = {
    "ranking": (
        f"train {SHOP} --dim 16",
        ["Validation score", "Rank histogram", "Smoothness by depth"],
    ),
    "disenhan": (
        f"train {SHOP} --model disenhan --dim 20 --epochs 2",
        ["Relations and aspects", "Training loss"],
    ),
    "rating": (
        f"train {SHOP} --task rating --dim 8 --folds 2",
        ["Quality by user activity", "Sample lists"],
    ),
    "compare": (
        f"compare {SHOP} --models mf,als,itemknn,popular --dim 8",
        ["recall@20", "Map of the items"],
    ),
    "embed": (
        "embed @karate --dim 8 --labels @karate",
        ["Map of the nodes", "Metrics beside baselines"],
    ),
    "classify": (
        "classify @karate --shares 50,25,25 --layers 4",
        ["Loss", "Confusions", "Smoothness by depth"],
    ),
}
MARKUP = ["<script>alert(1)</script>", "a/b?c", '"><img src=x>', "</title></svg><b>&amp;"]
# Texts of a chart that leave its picture, or cover one another.
FLAWS = """svg => {
    const frame = svg.getBoundingClientRect(), box = text => text.getBoundingClientRect();
    const texts = [...svg.querySelectorAll('text:not(.name)')];
    const upright = texts.filter(text => !text.hasAttribute('transform'));
    const meet = (a, b) => a.left < b.right - 1 && b.left < a.right - 1
        && a.top < b.bottom - 3 && b.top < a.bottom - 3;
    const outside = own => own.left < frame.left - 1 || own.right > frame.right + 1
        || own.top < frame.top - 1 || own.bottom > frame.bottom + 1;
    const covers = text => upright.some(other => other !== text && meet(box(text), box(other)));
    return [...texts.filter(text => outside(box(text))), ...upright.filter(covers)]
        .map(text => text.textContent);
}"""
# What a reader would have to scroll sideways for, and letters that are too small to read.
CUT_OFF = """() => {
    const shown = all => [...document.querySelectorAll(all)].filter(one => one.checkVisibility());
    const sticksOut = one => one.getBoundingClientRect().right
        > one.closest('figure').getBoundingClientRect().right;
    const size = text => parseFloat(getComputedStyle(text).fontSize)
        * text.ownerSVGElement.getScreenCTM().a;
    return [
        ...shown('figure svg, figure table, .sideways > *').filter(sticksOut),
        ...shown('.scroll').filter(one => one.scrollWidth > one.clientWidth),
        ...shown('svg text:not(.name)').filter(text => size(text) < 9),
    ].map(one => one.textContent.slice(0, 60));
}"""
ADD_SCRIPT = """() => {
    const script = document.createElement('script');
    script.text = 'document.title = 1';
    document.head.append(script);
}"""


@pytest.fixture
def show(gnn: Path, page: Page, tmp_path: Path) -> Show:
    """Runs a call beside a small synthetic shop, and opens its report with the network off."""

    def run(call: str) -> None:
        subprocess.run(
            [gnn, *call.split(), "--quiet"], cwd=tmp_path, check=True, stdout=subprocess.DEVNULL
        )

    def report(call: str) -> None:
        run(f"{call} --report report.html")
        address, requests = (tmp_path / "report.html").as_uri(), []
        page.on("request", lambda request: requests.append(request.url))
        page.context.set_offline(True)
        page.goto(address)
        assert requests == [address]

    size = "--users 200 --items 120 --interactions 3000"
    run(f"datasets generate {size} --out shop.csv --items-out items.csv")
    return report


def write(path: Path, header: list[str], rows: Iterable[Iterable[str]]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])


def styles(marks: Locator, name: str) -> list[str]:
    found: list[str] = marks.evaluate_all(
        "(all, name) => all.map(mark => getComputedStyle(mark)[name])", name
    )
    return found


def fits(page: Page) -> bool:
    return bool(page.evaluate("document.documentElement.scrollWidth <= innerWidth"))


@pytest.mark.parametrize("kind", CALLS)
def test_every_figure_is_legible(kind: str, show: Show, page: Page, screenshots: Path) -> None:
    call, titles = CALLS[kind]
    show(call)
    page.screenshot(path=screenshots / f"report-{kind}.png", full_page=True)
    for title in titles:
        expect(page.locator("h3", has_text=title).first).to_be_visible()
    for figure in page.locator("figure").all():
        title = figure.locator("h3").inner_text()
        assert figure.locator("figcaption").inner_text().strip().endswith("."), title
        for chart in figure.locator("svg:visible").all():
            assert chart.locator(".axis-title").count() == 2, title
            assert figure.locator(".legend li:visible, .key li:visible").count() > 0, title
            assert chart.locator("circle, rect, polyline").count() > 0, title
            assert chart.evaluate(FLAWS) == [], title
    assert fits(page)
    expect(page.locator("h1 + .conclusion")).to_contain_text("the noise")
    expect(page.locator(".terms dt").first).to_be_visible()

    page.set_viewport_size({"width": 390, "height": 800})
    page.screenshot(path=screenshots / f"report-{kind}-phone.png", full_page=True)
    expect(page.locator(".conclusion p").first).to_be_in_viewport()
    assert page.evaluate(CUT_OFF) == []
    for chart in page.locator(".narrow svg").all():
        expect(chart).to_be_visible()
        assert chart.evaluate(FLAWS) == []
    for figure in page.locator("figure:has(.sideways)").all():
        marks = figure.locator(".roomy rect, .roomy circle").count()
        expect(figure.locator(".number:visible")).to_have_count(marks)
    page.set_viewport_size({"width": 380, "height": 700})
    assert fits(page)


def test_a_report_works_by_keyboard(show: Show, page: Page) -> None:
    show(f"train {SHOP} --model als --dim 8")
    figure = page.locator("figure").first
    expect(figure.locator(".sideways")).to_be_hidden()
    tab_to(page, figure.get_by_label("Show the numbers"))
    page.keyboard.press("Space")
    expect(figure.locator(".sideways")).to_contain_text("popular", use_inner_text=True)
    tab_to(page, page.get_by_role("group", name="The figures"))

    choices, dots = page.locator(".map input"), page.locator(".map circle")
    tab_to(page, choices.first)
    before = styles(dots, "fill")
    page.keyboard.press("ArrowRight")
    expect(choices.nth(1)).to_be_checked()
    assert styles(dots, "fill") != before
    page.keyboard.press("Tab")
    entry = page.locator(".key li:visible").first
    expect(entry).to_be_focused()
    assert f"({styles(dots, 'opacity').count('1')})" == entry.locator("small").inner_text()

    tab_to(page, page.get_by_role("link", name="What the figures mean"), "Shift+Tab")
    page.keyboard.press("Enter")
    expect(page.locator(".terms")).to_be_in_viewport()


def test_a_map_changes_its_colours_and_singles_one_out(
    show: Show, page: Page, tmp_path: Path
) -> None:
    show(f"train {SHOP} --model als --dim 8")
    with (tmp_path / "items.csv").open(encoding="utf-8") as file:
        items = {f"{row['title']} ({row['item']})": row for row in csv.DictReader(file)}
    dots, entries = page.locator(".map circle"), page.locator(".key li:visible")
    for attribute in ["brand", "category"]:
        page.locator(".map label", has_text=attribute).click()
        names = entries.locator("bdi").all_inner_texts()
        key = dict(zip(names, styles(entries.locator(".swatch"), "backgroundColor"), strict=True))
        values = [items[name][attribute] for name in dots.all_text_contents()]
        assert len(set(key.values())) == len(key) > 1
        assert styles(dots, "fill") == [key.get(value, key.get("other")) for value in values]
    entries.first.hover()
    assert [opacity == "1" for opacity in styles(dots, "opacity")] == [
        value == names[0] for value in values
    ]


def test_markup_in_the_data_stays_text(show: Show, page: Page, tmp_path: Path) -> None:
    users, items = ([f"{text}{side}{at}" for text in MARKUP for at in range(4)] for side in "ui")
    pairs = [(user, items[(at + step) % 16]) for at, user in enumerate(users) for step in range(10)]
    name = "<i>&amp;?.csv"
    write(tmp_path / name, ["user", "item"], pairs)
    write(
        tmp_path / "things.csv",
        ["item", "title", "<b>"],
        ((id, f"<u>{id}", id[:-2]) for id in items),
    )
    write(tmp_path / "labels.csv", ["node", "label"], ((id, id[:-2]) for id in users + items))
    graph = f"{name} --columns source,target --header --labels labels.csv --dim 8"
    titled = [f"<u>{id} ({id})" for id in items]
    for call, points in [
        (f"train {name} --items things.csv --model disenhan --dim 10 --epochs 1", titled),
        (f"compare {name} --items things.csv --models als,popular --folds 2 --dim 4", titled),
        (f"embed {graph}", users + items),
        (f"classify {graph} --epochs 5", users + items),
    ]:
        show(call)
        assert page.title().endswith(name)
        expect(page.locator("h1")).to_contain_text(name)
        assert page.locator("script, img, b, u, i:not(:empty)").count() == 0
        assert sorted(page.locator(".map circle").all_text_contents()) == sorted(points)
        assert sorted(page.locator(".key:visible bdi").all_inner_texts()) == sorted(MARKUP)
        assert all(text.startswith("<u>") for text in page.locator(".lists li").all_inner_texts())


def test_long_names_do_not_widen_the_page(show: Show, page: Page, tmp_path: Path) -> None:
    write(
        tmp_path / "long.csv",
        ["node", "label"],
        ((str(node), "WQ"[node % 2] * 1000) for node in range(34)),
    )
    show("classify @karate --labels long.csv --epochs 5")
    assert fits(page)


def test_the_policy_lets_the_page_style_itself_and_nothing_else(
    show: Show, page: Page, faults: list[str]
) -> None:
    show("embed @karate --dim 4")
    assert styles(page.locator("body"), "maxWidth") == ["1200px"]
    with page.expect_console_message():
        page.evaluate(ADD_SCRIPT)
    assert page.title() == "node2vec on @karate"
    assert len(faults) == 1
    assert "Content Security Policy" in faults.pop()
