"""Training, lists and walks on a Spark cluster, with Spark data frames in and out.

>>> trained = gnn.spark.train(orders, model="als")
>>> gnn.spark.recommend(trained, k=10)
>>> trained.model.save("shop.gnn")

gnn must be installed on every worker. It needs a classic session, since Spark Connect has no
broadcast variables.
"""

from importlib.util import find_spec

if find_spec("pyspark") is None:
    raise ModuleNotFoundError(
        "gnn.spark needs PySpark: pip install 'gnn-rs[spark]'", name="pyspark"
    )

from gnn.spark._lists import recommend, walk
from gnn.spark._training import Trained, train

__all__ = ["Trained", "recommend", "train", "walk"]
