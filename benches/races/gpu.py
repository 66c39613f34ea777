"""Races a Gowalla step on the wgpu backend against PyTorch with CUDA on the same card.

    GNN_DATA=DIR python -m benches.races.gpu

Needs an NVIDIA card with its Vulkan driver, benches/requirements.txt, and gnn-race built
with the wgpu feature.
"""

import sys

from benches.common import contestants
from benches.common.harness import (
    BenchError,
    argument_parser,
    data_file,
    exit_with,
    program,
    progress,
    run,
)
from benches.common.tables import processor, race_table, speed_row, versions


def cuda_card() -> str:
    """Asks in a child process, so that no CUDA context stays on the card during our turn."""
    ask = "from torch import cuda; print(cuda.get_device_name() if cuda.is_available() else '')"
    name = run([sys.executable, "-c", ask]).stdout.strip()
    if not name:
        raise BenchError("PyTorch finds no CUDA card, so there is nothing to race on")
    return name


def main() -> int:
    args = argument_parser(__doc__).parse_args()
    train = data_file("gowalla", "train.txt")
    gnn_race = program(args.bin_dir, "gnn-race")
    software = versions(["numpy", "scipy", "torch"])
    card = cuda_card()

    ours = contestants.gnn_step(gnn_race, train, "wgpu")
    if ours["adapter"] is None:
        raise BenchError("gnn-race named no adapter, so its step did not run on a GPU")
    adapter = ours["adapter"]["name"]
    if ours["adapter"]["is_software"]:
        raise BenchError(
            f"wgpu chose the software adapter {adapter}, whose times are not a GPU's: "
            f"install the Vulkan driver of the {card}"
        )
    # Only a warning, since Vulkan and CUDA may spell one card's name differently.
    if card.casefold() not in adapter.casefold():
        progress(f"warning: the ratio holds only if {adapter} and {card} are the same card")
    theirs = contestants.torch_step(train, "csr", device="cuda")

    row = speed_row(
        "3-layer BPR step, median",
        ours["median_seconds"],
        "PyTorch, CUDA CSR and fused Adam",
        theirs["median_seconds"],
        least=1,
    )
    print(f"{race_table([row])}\n")
    print(f"CUDA card: {card}; wgpu adapter: {adapter}. {processor()}. {', '.join(software)}.")
    return 0


if __name__ == "__main__":
    exit_with(main)
