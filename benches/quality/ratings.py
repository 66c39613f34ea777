"""Tests every model of ratings, with default settings, on the five folds of ml-100k.

    GNN_DATA=DIR python -m benches.quality.ratings [--quick]

Exits with status 1 if a target on the first fold is missed. Needs only Python's standard library.
"""

from statistics import mean

from benches.common.harness import argument_parser, data_file, exit_with, program, progress, run
from benches.common.tables import markdown, processor, verdict

# The highest RMSE that each may have on the first fold.
TARGETS = {
    "biases": 0.96,
    "mf": 0.935,
    "svdpp": 0.925,
    "timesvdpp": 0.925,
    "gcmc": 0.915,
    "bayesian-fm": 0.893,
    "blend": 0.888,
}
SLOW = ("gcmc", "blend")


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--quick", action="store_true", help="one fold, without gcmc and blend")
    args = parser.parse_args()
    models = [model for model in TARGETS if not (args.quick and model in SLOW)]
    call = [str(program(args.bin_dir, "gnn")), "compare", "--task", "rating", "--json", "--quiet"]
    folds = []
    for fold in range(1, 2 if args.quick else 6):
        progress(f"fold {fold}")
        train, test = (data_file("ml-100k", f"u{fold}.{part}") for part in ("base", "test"))
        folds.append(run([*call, train, "--test", test, "--models", ",".join(models)]).report())
    rows, misses = [], 0
    for model in models:
        first, all_folds = folds[0]["models"][model], [fold["models"][model] for fold in folds]
        means = [mean(fold["metrics"][name] for fold in all_folds) for name in ("rmse", "mae")]
        rmse, seconds = first["metrics"]["rmse"], first["seconds"]["train"]
        figures = [f"{figure:.4f}" for figure in (rmse, *means)]
        misses += rmse > TARGETS[model]
        progress(f"{model}: {first['settings']}")
        rows.append([f"`{model}`", *figures, f"{seconds:.1f} s", verdict(rmse <= TARGETS[model])])
    header = ("Model", "RMSE on u1", "Mean RMSE", "Mean MAE", "Time on u1", "Target")
    print(f"{markdown(header, rows)}\n\n{processor()}.")
    return int(misses > 0)


if __name__ == "__main__":
    exit_with(main)
