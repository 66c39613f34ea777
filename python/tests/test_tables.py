"""Tables come back in the kind, and ids in the type, that they had."""

import uuid
from decimal import Decimal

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
        (lambda frame: list(frame.itertuples(index=False, name=None)), pd.DataFrame),
        (lambda frame: list(frame[["item", "user"]].itertuples(index=False)), pd.DataFrame),
        (lambda frame: frame[["item", "user"]].to_records(index=False), pd.DataFrame),
        (lambda frame: list(frame[["item", "user"]].to_records(index=False)), pd.DataFrame),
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
        lambda ids: ids * 1e17,
        lambda ids: ids / 8e9,
        lambda ids: ids.map(lambda id: Decimal(id) / 4),
        lambda ids: -ids,
        lambda ids: ids + 2**62,
        lambda ids: ids.map("{:05}".format),
        lambda ids: ids.map(lambda id: f"--{id}, \u00e9".encode()),
        lambda ids: ids.map(lambda id: f"{id}0".encode()),
        lambda ids: ids.map(lambda id: f"{id}0".encode() if id % 2 else bytes([255, id])),
        lambda ids: ids.map(lambda id: bytes([0, id])).astype("category"),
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


@pytest.mark.parametrize("kind", [int, float, "float32"])
@pytest.mark.parametrize("users", [["007"], [str(2**63 + 1), str(2**63 + 2)]])
def test_ids_that_do_not_fit_the_type_stay_text(pairs, kind, users):
    today = pd.DataFrame({"user": users, "item": pairs["item"][0]})
    model = fit(pairs.astype({"user": kind})).update(today)
    assert list(model.recommend(users, k=1)["user"]) == users


def test_a_key_that_the_first_row_lacks_is_a_column(orders):
    rows = orders[["user", "item", "rating"]].to_dict("records")
    del rows[0]["rating"]
    assert gnn.info(rows).columns["rating"] == "rating"


def test_histories_have_their_types_by_the_columns_that_the_model_remembers(pairs):
    rows = pairs.assign(user=0.5, home=pairs["user"] + 2**60)
    lists = fit(rows, user_column="home").recommend(histories=rows, k=1, quiet=True)
    assert set(lists["user"]) == set(rows["home"])


@pytest.mark.parametrize("names", [np.arange(12), np.array(list("abcdefghijkl"), object)])
@pytest.mark.parametrize(
    "convert",
    [
        lambda ids, vectors: pd.DataFrame(vectors, index=ids),
        lambda ids, vectors: pd.Series(list(vectors), index=ids),
        lambda ids, vectors: pd.DataFrame(vectors, index=range(50, 62)).assign(item=ids),
        lambda ids, vectors: pd.DataFrame({"code": ids, "vector": list(vectors)})[::-1],
        gnn.Embedding,
    ],
)
def test_vectors_stay_with_their_ids(names, convert):
    order = np.random.default_rng(1).permutation(12)
    table = gnn.run("cluster", convert(names[order], np.eye(3)[order // 4]), k=3).table
    groups = table.astype({"node": str}).groupby("cluster")["node"].agg(frozenset)
    assert set(groups) == set(map(frozenset, names.astype(str).reshape(3, 4)))


def test_item_vectors_may_be_an_embedding_or_a_frame_by_its_index(pairs):
    def train(rows, **keywords):
        return gnn.train(rows, model="mf", dim=8, epochs=2, **keywords).vectors()

    rows = pairs.assign(item=[uuid.UUID(int=int(at)) for at in pd.factorize(pairs["item"])[0]])
    embedding = train(rows)
    # This item is known only by its vector.
    rows = rows[rows["item"] != embedding.ids[0]]
    frame = pd.DataFrame(embedding.vectors, index=embedding.ids)
    expected = train(rows, item_vectors=frame.rename_axis("item"))
    assert set(expected.ids) == set(embedding.ids)
    for given in (embedding, frame):
        np.testing.assert_equal(train(rows, item_vectors=given), expected)
