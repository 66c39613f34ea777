"""A mistake raises an exception that names its cause."""

import pandas as pd
import pyarrow as pa
import pytest

import gnn
from gnn._keywords import respell


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"epoch": 3}, TypeError, "'epoch'; did you mean 'epochs'"),
        ({"dim": "many"}, gnn.SettingError, "`dim`"),
        ({"dim": 0}, gnn.SettingError, "`dim`"),
        ({"model": "nope"}, gnn.SettingError, "nope"),
        ({"model": "als", "layers": 2}, gnn.SettingError, "`layers`"),
        ({"every_row": True, "min_rating": 3}, gnn.SettingError, "`every_row`.*`min_rating`"),
        ({"repeat": "yes"}, TypeError, "`repeat` is True or False"),
        ({"threads": 0}, gnn.SettingError, "`threads`"),
        ({"threads": 2.0}, gnn.SettingError, "`threads`"),
        ({"user_column": "nobody"}, gnn.DataError, "<data>.*nobody"),
        ({"items": 3}, TypeError, "`items` takes a path or a table"),
        ({"items": "missing.csv"}, FileNotFoundError, "missing.csv"),
        ({"out": pd.DataFrame()}, TypeError, "`out` is a path"),
        ({"model": "mf", "loss": "bpr", "lr": 1e9, "epochs": 3}, gnn.Error, "`lr`"),
    ],
)
def test_a_wrong_keyword(pairs, keywords, error, message):
    with pytest.raises(error, match=message):
        gnn.train(pairs, **keywords)


def failing_stream():
    def batches():
        yield pa.record_batch({"user": [1], "item": [2]})
        raise OSError("the line dropped")

    schema = pa.schema({"user": pa.int64(), "item": pa.int64()})
    return pa.RecordBatchReader.from_batches(schema, batches())


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (pd.DataFrame(), "`data` has no columns"),
        (pd.DataFrame({"user": [], "item": []}), "<data>.*empty"),
        (pd.DataFrame({"user": [None], "item": [None]}), "<data>.*no "),
        (pd.DataFrame({"user": [1, 2]}), "<data>"),
        (pd.DataFrame({"user": [{"a": 1}], "item": [2]}), '"user" has the type'),
        ([(1, 2, 3)], "`user_column`"),
        ({"user": [1, 2], "item": [1]}, "`data` makes no table"),
        (failing_stream(), "the line dropped"),
    ],
)
def test_a_wrong_table(data, message):
    with pytest.raises(gnn.DataError, match=message):
        gnn.train(data)


def test_a_wrong_question(model, pairs):
    with pytest.raises(gnn.UnknownIdError, match=r'"7".*`history`'):
        model.recommend([100, 7])
    with pytest.raises(gnn.UnknownIdError, match="nothing"):
        model.similar("nothing")
    with pytest.raises(gnn.DataError, match="missing value"):
        model.recommend([100, float("nan")])
    with pytest.raises(gnn.SettingError, match="`k`"):
        model.recommend(100, k=0)
    with pytest.raises(TypeError, match="one of its columns"):
        model.recommend(pairs)
    with pytest.raises(TypeError, match="takes `users`"):
        model.recommend(user=100)


def test_a_wrong_file(model, tmp_path):
    with pytest.raises(gnn.MissingFileError, match=r"none\.gnn"):
        gnn.load(tmp_path / "none.gnn")
    (tmp_path / "notes.txt").write_text("my notes")
    with pytest.raises(gnn.DataError, match="not a gnn model"):
        gnn.load(tmp_path / "notes.txt")
    with pytest.raises(gnn.Error):
        model.save(tmp_path / "notes.txt")
    assert (tmp_path / "notes.txt").read_text() == "my notes"


def test_only_flags_become_keywords():
    message = """'--dim <N>' and -k need --from, not "--dim" or --nothing or top-k"""
    assert respell(message) == """`dim` and `k` need `from_`, not "--dim" or --nothing or top-k"""
