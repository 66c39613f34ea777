import os
import re
import subprocess
from pathlib import Path

import pandas as pd
import pytest

import gnn


def pytest_addoption(parser):
    parser.addoption("--write-stubs", action="store_true", help="regenerate gnn/_options.pyi")


@pytest.fixture(scope="session")
def command():
    """Runs the program itself, which the package must agree with."""

    def run(*words):
        call = [os.environ["GNN_BIN"], *map(str, words), "--quiet"]
        return subprocess.run(call, check=True, capture_output=True, text=True).stdout

    return run


@pytest.fixture(scope="session")
def orders_file(command, tmp_path_factory):
    path = tmp_path_factory.mktemp("shop") / "orders.csv"
    size = ["--users", 150, "--items", 80, "--interactions", 2500]
    command("datasets", "generate", *size, "--out", path)
    return path


@pytest.fixture(scope="session")
def orders(orders_file):
    """A synthetic shop with whole numbers for users, texts for items, ratings and Unix times."""
    frame = pd.read_csv(orders_file)
    return frame.assign(user=pd.factorize(frame["user"])[0] + 100)


@pytest.fixture(scope="session")
def pairs(orders):
    return orders[["user", "item"]]


@pytest.fixture(scope="session")
def products(orders):
    items = sorted(set(orders["item"]))
    places = range(len(items))
    columns = {"brand": [f"b{at % 4}" for at in places], "stock": [at % 2 for at in places]}
    return pd.DataFrame({"item": items, "title": [f"<b>{item}</b>" for item in items], **columns})


@pytest.fixture(scope="session")
def model(pairs, products):
    return gnn.train(pairs, items=products, dim=16, epochs=10, quiet=True)


@pytest.fixture
def run_guide(tmp_path, monkeypatch):
    """Runs the Python of a page in docs/ in an empty folder, and gives its variables."""

    def run(page, **variables):
        text = (Path(__file__).parents[2] / "docs" / page).read_text()
        monkeypatch.chdir(tmp_path)
        for cell in re.findall(r"^```python\n(.*?)^```$", text, re.M | re.S):
            exec(cell, variables)
        return variables

    return run
