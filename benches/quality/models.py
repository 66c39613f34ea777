"""Compares every recommender, with default settings, on four public sets.

    GNN_DATA=DIR python -m benches.quality.models [--only NAME...]

Exits with status 1 if a model is not well ahead of `popular`, or the blend is clearly behind the
best. Needs only Python's standard library.
"""

from benches.common.harness import argument_parser, exit_with, program, progress, run
from benches.common.tables import markdown, processor
from benches.quality.ranking import DATASETS, Dataset, file_flags

SETS = {
    **{name: DATASETS[name] for name in ("lastfm-lightgcn", "ml-1m-implicit", "ml-latest-small")},
    "hin-amazon": Dataset("user_item.dat", ("--split", "random")),
}
MODELS = "blend,lightgcn,mf,ngcf,neumf,chebycf,gfcf,als,itemknn,ppr,popular"
LEAST_OVER_POPULAR = 1.2


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=SETS, metavar="NAME", help="%(choices)s")
    args = parser.parse_args()
    gnn, names, misses = program(args.bin_dir, "gnn"), args.only or list(SETS), []
    rows = {model: [f"`{model}`"] for model in MODELS.split(",")}
    intervals = ["95% interval"]
    for name in names:
        progress(name)
        call = [*file_flags(name, SETS[name]), "--models", MODELS]
        models = run([gnn, "compare", *call]).report()["models"]
        recalls = {model: result["metrics"]["recall@20"] for model, result in models.items()}
        for model, result in models.items():
            rows[model].append(f"{recalls[model]:.4f}, {sum(result['seconds'].values()):.1f} s")
            progress(f"{rows[model][-1]} {model} {result['settings']}")
            if model != "popular" and recalls[model] < LEAST_OVER_POPULAR * recalls["popular"]:
                misses.append(f"{model} is not well ahead of popular on {name}")
        if models["blend"]["behind"] > 2 * models["blend"]["behind_interval"]:
            misses.append(f"blend is clearly behind the best on {name}")
        intervals.append(f"± {models['lightgcn']['intervals']['recall@20']:.4f}")
    print(markdown(("Recall@20, time", *names), [*rows.values(), intervals]))
    print("", *misses, f"{processor()}.", sep="\n")
    return int(bool(misses))


if __name__ == "__main__":
    exit_with(main)
