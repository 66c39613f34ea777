"""Trains RecTools' SASRec with a full softmax for a given time, and tests each user's last item."""

import argparse
import json
from datetime import timedelta
from pathlib import Path

import numpy as np
import pandas as pd
from pytorch_lightning import Trainer, seed_everything
from rectools.dataset import Dataset
from rectools.models import SASRecModel


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=Path, help="`user item`, each user's rows in order")
    parser.add_argument("--seconds", type=float, required=True)
    args = parser.parse_args()
    seed_everything(0, verbose=False)
    rows = pd.read_csv(args.rows, sep=" ", names=["user_id", "item_id"])
    rows = rows.assign(weight=1, datetime=pd.to_datetime(rows.index, unit="s"))
    last = rows.groupby("user_id").tail(1)
    data = Dataset.construct(rows.drop(last.index))

    def trainer() -> Trainer:
        return Trainer(
            accelerator="cpu",
            max_epochs=-1,
            max_time=timedelta(seconds=args.seconds),
            logger=False,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
        )

    # A small network and small batches, as suits a short time.
    model = SASRecModel(
        n_factors=64,
        n_blocks=2,
        n_heads=1,
        dropout_rate=0.1,
        session_max_len=100,
        lr=0.001,
        batch_size=32,
        loss="softmax",
        get_trainer_func=trainer,
    )
    lists = model.fit(data).recommend(last.user_id, data, k=10, filter_viewed=True)
    ranks = lists.merge(last, on=["user_id", "item_id"])["rank"]
    print(json.dumps({"ndcg": float((1 / np.log2(ranks + 1)).sum() / len(last))}))


if __name__ == "__main__":
    main()
