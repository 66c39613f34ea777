"""How the package behaves in its process: imports, threads, forks, Ctrl-C and the command."""

import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import gnn


def python(code, **keywords):
    return subprocess.Popen([sys.executable, "-c", code], text=True, **keywords)


def test_importing_it_imports_no_other_library():
    code = "import sys, gnn; sys.exit(bool({'numpy', 'pandas', 'pyarrow'} & sys.modules.keys()))"
    assert python(code).wait(60) == 0


def test_threads_share_a_model_and_keep_their_answers_apart(model):
    users = range(100, 140)
    with ThreadPoolExecutor(4) as pool:
        lists = list(pool.map(model.recommend, users))
    assert [item for one in lists for item in one["item"]] == list(model.recommend(users)["item"])


def test_a_forked_process_can_go_on():
    code = """
import os, gnn
train = lambda: gnn.train("@shop", model="itemknn", quiet=True).report.metrics
before = train()
if os.fork() == 0:
    os._exit(train() != before)
raise SystemExit(os.wait()[1])
"""
    assert python(code).wait(60) == 0


@pytest.mark.parametrize(
    "job",
    [
        "train('@shop', model='mf', checkpoint='state', epochs=1_000_000)",
        "embed('@karate', walks=1_000_000)",
    ],
)
def test_ctrl_c_stops_a_job_while_other_threads_run(job, tmp_path):
    code = f"""
import signal, sys, threading, gnn
signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Thread(target=lambda: print(input(), flush=True)).start()
try:
    gnn.{job}
except KeyboardInterrupt:
    print(gnn.info("@karate", quiet=True).nodes)
"""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with python(code, cwd=tmp_path, **pipes) as child:
        try:
            assert any(line.startswith("working: ") for line in child.stderr)
            print("echo", file=child.stdin, flush=True)
            assert child.stdout.readline() == "echo\n"
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=60)[0] == "34\n"
        finally:
            child.kill()
    assert (tmp_path / "state").exists() == ("checkpoint" in job)


def test_notes_go_to_standard_error_unless_it_is_quiet(pairs, capfd):
    gnn.train(pairs, epochs=10, quiet=True)
    assert capfd.readouterr() == ("", "")
    gnn.train(pairs, epochs=10)
    out, err = capfd.readouterr()
    assert out == ""
    assert "<data>" in err


def test_a_warning_points_at_the_caller(model):
    with pytest.warns(gnn.DataWarning, match="nothing") as caught:
        model.recommend(100, deny=["nothing"])
    assert caught[0].filename == __file__


def test_the_module_is_also_the_command(command):
    call = [sys.executable, "-m", "gnn", "rank", "@karate"]
    assert subprocess.check_output([*call, "--quiet"], text=True) == command("rank", "@karate")
    assert subprocess.run([*call, "--nothing"], capture_output=True).returncode == 2
