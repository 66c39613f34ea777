"""Tables come back in the kind, and ids in the type, that they had."""

import uuid

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse

import gnn

pytestmark = pytest.mark.filterwarnings("ignore::gnn.DataWarning")


def fit(data, **keywords):
    return gnn.train(data, model="itemknn", quiet=True, **keywords)


@pytest.fixture(scope="module")
def expected(pairs):
    return fit(pairs).recommend()


@pytest.mark.parametrize(
    ("convert", "kind"),
    [
        (pl.from_pandas, pl.DataFrame),
        (lambda frame: pl.from_pandas(frame).lazy(), pl.DataFrame),
        (lambda frame: pa.table(frame).to_reader(100), pa.Table),
        (lambda frame: frame.set_index("user"), pd.DataFrame),
        (lambda frame: [frame[:1000], frame[1000:]], pd.DataFrame),
        (lambda frame: frame.to_dict("list"), pd.DataFrame),
        (lambda frame: frame.to_dict("records"), pd.DataFrame),
        (lambda frame: list(frame.itertuples(index=False)), pd.DataFrame),
        (lambda frame: frame.to_numpy(), pd.DataFrame),
        (lambda frame: frame.assign(other=[object()] * len(frame)), pd.DataFrame),
    ],
)
def test_each_kind_of_table(pairs, expected, convert, kind):
    lists = fit(convert(pairs)).recommend()
    assert type(lists) is kind
    assert pa.table(lists).to_pydict() == expected.to_dict("list")


@pytest.mark.parametrize(
    "change",
    [
        lambda ids: ids.astype("uint8"),
        lambda ids: ids.astype(float),
        lambda ids: -ids,
        lambda ids: ids + 2**62,
        lambda ids: ids.map("{:05}".format),
        lambda ids: ids.map(lambda id: f"--{id}, \u00e9".encode()),
        lambda ids: ids.map(lambda id: uuid.UUID(int=id)),
        lambda ids: ids.astype("category"),
        lambda ids: ids.astype(str).astype("category"),
    ],
)
def test_each_type_of_id(pairs, expected, change):
    model, users = fit(pairs.assign(user=change(pairs["user"]))), change(expected["user"])
    lists = model.recommend()
    assert list(lists["user"]) == list(users)
    assert lists["user"].dtype.name == users.dtype.name
    assert list(model.recommend(users[:1])["item"]) == list(expected["item"][:10])


def test_categories_of_polars(pairs, expected):
    lists = fit(pl.from_pandas(pairs).cast({"item": pl.Categorical})).recommend()
    assert lists.schema["item"] == pl.Categorical
    assert lists["item"].to_list() == list(expected["item"])


def test_mixed_ids_become_text(pairs, expected):
    mixed = pairs.assign(user=[user if user % 2 else f"u{user}" for user in pairs["user"]])
    lists = fit(mixed).recommend(["u100", 101])
    assert list(lists["user"].unique()) == ["u100", "101"]
    assert list(lists["item"]) == list(expected["item"][:20])


@pytest.mark.parametrize("kind", ["Int64", float, object])
def test_rows_with_a_null_id_are_set_aside(pairs, expected, kind):
    gaps = pd.DataFrame({"user": [None, 100], "item": ["sku-x", None]})
    model = fit(pd.concat([pairs.astype({"user": kind}), gaps.astype({"user": kind})]))
    assert model.report.data["set_aside"]["blank_id"] == 2
    assert model.recommend().to_dict("list") == expected.to_dict("list")


def test_a_time_is_the_same_instant_in_any_zone(orders):
    instants = pd.to_datetime(orders["time"], unit="s", utc=True)
    reports = [
        fit(orders.assign(time=times)).report.newest
        for times in (orders["time"], instants, instants.dt.tz_convert("Asia/Kolkata"))
    ]
    assert len({(report["from"], report["metrics"]["recall@20"]) for report in reports}) == 1


def test_a_sparse_matrix_has_users_for_rows(pairs, expected):
    columns, names = pd.factorize(pairs["item"])
    matrix = scipy.sparse.coo_array((np.ones(len(pairs)), (pairs["user"], columns)))
    lists = fit(matrix).recommend()
    assert list(names[lists["item"]]) == list(expected["item"])


def test_ids_that_do_not_fit_the_type_stay_text(pairs):
    model = fit(pairs).update(pd.DataFrame({"user": ["007"], "item": pairs["item"][:1]}))
    assert list(model.recommend(["007"], k=1)["user"]) == ["007"]
