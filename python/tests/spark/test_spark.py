"""gnn.spark on a standalone cluster with two worker processes."""

import numpy as np
import pandas as pd
import pytest
from benches.common.spark import standalone

import gnn
import gnn.spark
from gnn.spark import _rounds

QUICK = {"als": {"dim": 8, "sweeps": 2}, "lightgcn": {"dim": 8, "epochs": 4, "lr": 0.1}}


@pytest.fixture(scope="module")
def cluster():
    with standalone() as cluster:
        yield cluster


@pytest.fixture(scope="module")
def spark(cluster):
    return cluster.session


@pytest.fixture(scope="module")
def rows():
    """Synthetic users, each of whom keeps to one of four groups of ten items."""
    users = np.arange(1200) // 6
    items = users % 4 * 10 + np.random.default_rng(1).integers(0, 10, 1200)
    return pd.DataFrame({"user": users, "item": items})


def assert_same(frame, expected):
    key = list(expected.columns[:2])
    found, expected = (
        table.sort_values(key, ignore_index=True) for table in (frame.toPandas(), expected)
    )
    pd.testing.assert_frame_equal(found, expected, check_exact=True)


def result(trained, path):
    trained.model.save(path)
    return path.read_bytes(), sorted(trained.users.collect())


def test_lists_are_those_of_one_machine(spark, model, pairs):
    keywords = {"k": 3, "where": "stock>0"}
    assert_same(gnn.spark.recommend(model, **keywords), model.recommend(**keywords))
    two = spark.createDataFrame([(100,), (None,), (107,)], "id long")
    assert_same(gnn.spark.recommend(model, two, partitions=3), model.recommend([100, 107]))
    histories = spark.createDataFrame(pairs)
    assert_same(gnn.spark.recommend(model, histories=histories), model.recommend(histories=pairs))


def test_a_user_who_gets_the_fallback_keeps_their_id(spark, model):
    users = spark.createDataFrame([("100",), ("0107",), ("guest",)], "id string")
    with pytest.warns(gnn.DataWarning):
        expected = model.recommend(["100", "0107", "guest"], k=1, fallback="popular")
    assert_same(gnn.spark.recommend(model, users, k=1, fallback="popular", partitions=3), expected)
    guest = gnn.spark.recommend(model, users.where("id = 'guest'"), k=1, fallback="popular")
    assert_same(guest, expected[expected["user"] == "guest"])


def test_histories_are_divided_by_the_column_that_the_model_remembers(spark, rows):
    homes = rows.assign(home=rows["user"] % 40)
    model = gnn.train(homes, user_column="home", model="als", **QUICK["als"])
    lists = gnn.spark.recommend(model, histories=spark.createDataFrame(homes), partitions=3)
    assert_same(lists, model.recommend(histories=homes))


@pytest.mark.filterwarnings("ignore::gnn.DataWarning")
def test_the_ratings_of_histories_need_one_scale(spark, rows):
    rated = rows.assign(rating=np.resize([5, 4, 2, 5, 1, 3, 4], len(rows)))
    unrated, scaled = (gnn.train(data, model="als", **QUICK["als"]) for data in (rows, rated))
    # Alone, the first user's ratings would be on a scale up to 2.
    few = pd.DataFrame({"user": [0, 0, 1, 1], "item": [1, 2, 11, 12], "rating": [2, 1, 5, 4]})
    frame = spark.createDataFrame(few)
    with pytest.raises(gnn.SettingError, match=r"'rating'.*`min_rating`"):
        gnn.spark.recommend(unrated, histories=frame)
    for model, keywords in [(unrated, {"min_rating": 2}), (scaled, {})]:
        lists = gnn.spark.recommend(model, histories=frame, partitions=3, **keywords)
        assert_same(lists, model.recommend(histories=few, **keywords))


def test_ids_are_spelt_as_on_one_machine(spark, rows):
    users = [bytes([255, user]) for user in rows["user"]]
    rows = rows.assign(user=users, item=rows["item"] + 4006381333931.0)
    trained = gnn.spark.train(spark.createDataFrame(rows), model="als", **QUICK["als"])
    assert trained.model.similar("4006381333931", k=1)["id"][0] == 4006381333931.0
    lists = gnn.spark.recommend(trained, k=1).toArrow()
    assert set(lists["user"].to_pylist()) == set(users)
    assert set(lists["item"].to_pylist()) <= set(rows["item"])


def test_walks_are_those_of_one_machine(spark, rows):
    edges, keywords = rows.set_axis(["source", "target"], axis=1), {"walks": 2, "length": 6, "q": 2}
    walks = gnn.spark.walk(spark.createDataFrame(edges), partitions=3, **keywords)
    assert walks.toArrow().sort_by("walk").to_pydict() == {
        name: [np.asarray(value).tolist() for value in values]
        for name, values in gnn.walk(edges, **keywords).items()
    }


@pytest.mark.parametrize("name", QUICK)
def test_training_finds_the_groups(spark, rows, name, tmp_path):
    trained = gnn.spark.train(spark.createDataFrame(rows), model=name, **QUICK[name])
    lists = gnn.spark.recommend(trained, k=2).toPandas()
    assert len(lists) == 400
    assert (lists["item"] // 10 == lists["user"] % 4).mean() > 0.95
    assert lists.merge(rows).empty

    ids, items = trained.model.vectors(with_bias=True)
    user = trained.users.where("user = 7").first().vector
    own = lists[lists["user"] == 7]
    np.testing.assert_allclose(
        items[np.searchsorted(ids, own["item"])] @ [*user, 1], own["score"], 1e-4
    )

    trained.model.save(tmp_path / "model.gnn")
    model = gnn.load(tmp_path / "model.gnn", item_type=int)
    assert set(model.recommend(history=[21, 25], k=5)["item"] // 10) == {2}
    with pytest.warns(gnn.DataWarning, match="popular"):
        best = model.recommend(history=[], k=1)["score"][0]
    assert best == rows.drop_duplicates()["item"].value_counts().max()
    with pytest.raises(gnn.SettingError, match="keeps no rows"):
        model.update(rows)
    with pytest.raises(gnn.SettingError, match="`histories`"):
        model.recommend()


def test_nulls_texts_and_empty_partitions(spark):
    rows = [("a", 1.0), (" a\u00a0", 2.0), ("b", 2.0), (None, 3.0), ("", 3.0), ("c", float("nan"))]
    rows = [(None, 1.0)] * 1200 + rows
    frame = spark.createDataFrame(rows, "`the.buyer` string, thing double")
    columns = {"user_column": "the.buyer", "item_column": "thing"}
    trained = gnn.spark.train(frame, model="als", sweeps=1, partitions=4, **columns)
    assert [row[:3] for row in gnn.spark.recommend(trained).collect()] == [("b", 1, 1.0)]
    trained.unpersist()
    assert not trained._parts.is_cached


def test_a_mistake_is_named_before_any_training(spark, rows, model):
    frame = spark.createDataFrame(rows)
    for data, keywords, error, message in [
        (frame, {"epoch": 3}, gnn.SettingError, "`epoch`"),
        (frame, {"dim": 0}, gnn.SettingError, "`dim`"),
        (frame, {"dim": "many"}, gnn.SettingError, "`dim`"),
        (frame, {"model": "ease"}, gnn.SettingError, "`ease`"),
        (frame, {"partitions": 0}, gnn.SettingError, "`partitions`"),
        (frame, {"user_column": "nobody"}, gnn.DataError, "nobody"),
        (frame.limit(0), {}, gnn.DataError, "no rows"),
        (frame.selectExpr("*", "user % 5 + 1 AS rating"), {}, gnn.DataWarning, "'rating'"),
        (rows, {}, TypeError, "Spark data frame"),
    ]:
        with pytest.raises(error, match=message):
            gnn.spark.train(data, **keywords)
    with pytest.raises(TypeError, match="'wher'"):
        gnn.spark.recommend(model, wher="stock>0")


def test_the_guide_runs(spark, rows, run_guide):
    lists = run_guide("spark.md", spark=spark, orders=spark.createDataFrame(rows))["lists"]
    assert lists.count() == 2000


def test_neither_the_order_of_rows_nor_who_sums_nor_a_lost_worker_changes_a_bit(
    cluster, rows, tmp_path, monkeypatch
):
    def train(rows, name):
        frame = cluster.session.createDataFrame(rows)
        return gnn.spark.train(frame, model=name, partitions=3, **QUICK[name])

    # So that the loss comes between two checkpoints.
    monkeypatch.setattr(_rounds, "CHECKPOINT_UPDATES", 4)
    path = tmp_path / "model.gnn"
    als, lightgcn = train(rows, "als"), result(train(rows, "lightgcn"), path)
    expected = result(als, path)
    with monkeypatch.context() as patch:
        patch.setattr(_rounds, "DRIVER_BYTES", 0)
        assert result(train(rows[::-1], "als"), path) == expected
    with cluster.losing_a_worker(after_jobs=15):
        survivor = train(rows, "lightgcn")
    assert result(survivor, path) == lightgcn
    assert result(als, path) == expected
