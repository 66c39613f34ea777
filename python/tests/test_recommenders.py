"""The package gives what the command gives."""

import io
import json
import pickle
import uuid
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

import gnn


@pytest.fixture(scope="module")
def saved(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "shop.gnn"
    model.save(path)
    return path


def assert_prints(table, text):
    printed = pd.read_csv(io.StringIO(text), sep="\t")
    pd.testing.assert_frame_equal(table[printed.columns], printed, check_dtype=False)


@pytest.mark.filterwarnings("ignore::gnn.DataWarning")
@pytest.mark.parametrize(
    ("keywords", "flags"),
    [
        ({}, ""),
        ({"model": "als", "dim": 8, "split": "time"}, "--model als --dim 8 --split time"),
        ({"model": "disenhan", "epochs": 1, "seed": 3}, "--model disenhan --epochs 1 --seed 3"),
        ({"task": "rating", "shares": [70, 20, 10]}, "--task rating --shares 70,20,10"),
    ],
)
def test_a_frame_and_its_file_give_the_same_bytes(
    command, orders, products, tmp_path, keywords, flags
):
    rows, items, theirs, ours = (tmp_path / name for name in ("o.csv", "p.csv", "a.gnn", "b.gnn"))
    orders.to_csv(rows, index=False)
    products.to_csv(items, index=False)
    printed = command("train", rows, "--items", items, "--out", theirs, "--json", *flags.split())
    for data in (orders, rows):
        model = gnn.train(data, items=products, threads=3, **keywords)
        model.save(ours)
        assert ours.read_bytes() == theirs.read_bytes()
        assert model.report.metrics == json.loads(printed)["metrics"]


def test_lists(model, saved, command, products):
    lists = model.recommend([100, 107], k=4, where="stock>0")
    flags = ["--user", 100, 107, "-k", 4, "--where", "stock>0", "--titles"]
    assert_prints(lists, command("recommend", saved, *flags))
    assert set(lists["item"]) <= set(products.query("stock > 0")["item"])
    assert_prints(model.recommend(), command("recommend", saved, "--all"))
    item = products["item"][0]
    assert_prints(model.recommend(history=[item]), command("recommend", saved, "--history", item))
    assert_prints(model.similar(item), command("similar", saved, "--item", item))
    assert_prints(model.similar(user=100), command("similar", saved, "--user", 100))


def test_an_audience(model, saved, command, products):
    item = products["item"][0]
    assert_prints(model.audience(item), command("audience", saved, "--item", item))
    assert set(model.audience(item, allow=[100, 101], include_seen=True)["user"]) == {100, 101}


def test_filters_take_lists_of_ids(model, products):
    some = products["item"][:6]
    lists = model.recommend(100, allow=some, deny=list(some[:2]), include_seen=True)
    assert set(lists["item"]) == set(some[2:])
    assert len(model.recommend(100, allow=[])) == 0


def test_no_users_get_no_lists_and_no_history_gets_popular_ones(model):
    assert list(model.recommend([]).dtypes.astype(str)) == ["int64", "int64", "str", "float32"]
    with pytest.warns(gnn.DataWarning, match="popular"):
        assert set(model.recommend(history=[])["user"]) == {"popular"}


def test_an_empty_question_gets_an_empty_table(model, pairs):
    for empty, full in [
        (model.audience([]), model.audience(pairs["item"][0])),
        (model.predict(pairs[:0]), model.predict(pairs[:1])),
        (model.recommend(histories=pairs[:0]), model.recommend(histories=pairs[:1])),
    ]:
        pd.testing.assert_frame_equal(empty, full[:0].drop(columns="title", errors="ignore"))


def test_a_keyword_may_be_a_number_of_numpy(model):
    assert len(model.recommend(100, k=np.int64(2), threads=np.int64(1))) == 2


def test_a_file_takes_uuids_as_a_type(pairs, tmp_path):
    rows = pairs.assign(user=[uuid.UUID(int=user) for user in pairs["user"]])
    gnn.train(rows, model="popular", out=tmp_path / "model.gnn")
    lists = gnn.load(tmp_path / "model.gnn", user_type=uuid.UUID).recommend(k=1)
    assert set(lists["user"]) == set(rows["user"])
    with pytest.raises(gnn.SettingError, match="`item_type`"):
        gnn.load(tmp_path / "model.gnn", item_type=dict)


def test_scores_agree_with_vectors_and_reasons(model):
    lists = model.recommend(100, k=3)
    users, items = (model.vectors(of, with_bias=True) for of in ("users", "items"))
    scores = items.vectors @ users.vectors[list(users.ids).index(100)]
    by_item = dict(zip(items.ids, scores, strict=True))
    np.testing.assert_allclose([by_item[item] for item in lists["item"]], lists["score"], 1e-5)
    np.testing.assert_allclose(
        model.predict(lists[["user", "item"]])["score"], lists["score"], 1e-5
    )
    assert model.explain(100, lists["item"][0]).score == pytest.approx(lists["score"][0])


def test_evaluate_and_update(model, saved, command, products, tmp_path):
    today, path = pd.DataFrame({"user": [100, 101, 102], "item": products["item"][-3:]}), "t.csv"
    today.to_csv(tmp_path / path, index=False)
    printed = json.loads(command("evaluate", saved, tmp_path / path, "-k", "5,10", "--json"))
    assert model.evaluate(today, k=[5, 10]) == printed

    command("update", saved, tmp_path / path, "--out", tmp_path / "theirs.gnn")
    model.update(today).save(tmp_path / "ours.gnn")
    assert (tmp_path / "ours.gnn").read_bytes() == (tmp_path / "theirs.gnn").read_bytes()
    assert model.update(remove_user=[100]).info().users == model.info().users - 1


def test_compare_and_tune(pairs, tmp_path):
    table = gnn.compare(pairs, models=["itemknn", "popular"]).table().set_index("model")
    assert table["recall@20"]["itemknn"] > table["recall@20"]["popular"]
    path = tmp_path / "best.toml"
    best = gnn.tune(pairs, model="itemknn", trials=2, budget=timedelta(minutes=1), out=path)
    for keywords in ({"model": best.model, **best.settings}, {"config": path}):
        assert gnn.train(pairs, **keywords).report.settings == best.settings


def test_mappings_give_relations_and_weights(pairs, products):
    events = pairs.assign(event=np.resize(["view", "buy"], len(pairs)))
    model = gnn.train(
        events,
        epochs=10,
        event_weights={"view": 1, "buy": 3},
        relation={"item:by:brand": products[["item", "brand"]]},
    )
    assert model.report.relations == ["item:by:brand"]
    assert model.report.settings["weighted"]


def test_a_pickle_keeps_the_types_and_a_file_takes_them_as_keywords(model, saved):
    expected = model.recommend()
    copy = pickle.loads(pickle.dumps(model))
    assert copy.report == model.report
    assert copy.recommend().equals(expected)
    assert gnn.load(saved, user_type=int).recommend().equals(expected)
    assert gnn.load(saved).recommend(k=1)["user"][0] == "100"
    assert gnn.load(saved, tables="polars").recommend([100])["user"][0] == 100


def test_a_report_draws_itself_and_its_texts_stay_text(model):
    assert "recall@20" in repr(model.report)
    assert model.report._repr_html_().startswith("<iframe")
    assert "<svg" in model.report.html()
    assert "<b>sku" not in model.report.html()
    assert "<b>" not in gnn.Report({"note": "<b>"})._repr_html_()


def test_any_other_command_runs_by_name(model):
    ids, vectors = model.vectors()
    table, report = gnn.run("cluster", vectors, k=3)
    assert len(table) == sum(report.sizes) == len(ids)
