"""Workers, remote workers and shards: the same verdicts as one process, crashes included."""

import os
import socket
import subprocess
import sys

import pytest

from kernelgauge.engine import spread
from tests.harness.commands import ON_TOY, environment, kernelgauge

SAME = ("run", *ON_TOY, "--seed=5")
# execnet's own server, on a socket that the test has bound to a free port of the loopback.
SERVER = """
import socket, sys
from execnet.gateway_base import get_execmodel
from execnet.script import socketserver
socketserver.execmodel = get_execmodel("main_thread_only")
socketserver.startserver(socket.socket(fileno=int(sys.argv[1])), loop=False)
"""


def test_two_workers_agree_with_one_process_and_share_each_reference(toy_run, tmp_path):
    ran = kernelgauge(tmp_path, *SAME, "-n2", "--out=out")
    assert (ran.status, ran.verdicts()) == (1, toy_run.verdicts())
    assert ran.lines()[0]["planned"] == len(ran.lines()) - 1
    assert len(ran.notes("inputs")) == 12


def test_remote_workers_agree_with_one_process(toy_run, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = subprocess.Popen(
            [sys.executable, "-c", SERVER, str(listener.fileno())],
            pass_fds=[listener.fileno()],
            cwd=tmp_path,
            env=environment(tmp_path),
        )
        remote = f"--tx=socket=127.0.0.1:{listener.getsockname()[1]}//chdir={tmp_path}"
    try:
        ran = kernelgauge(tmp_path, *SAME, remote, "--tx=popen//id=near", "--out=out")
    finally:
        server.kill()
        server.wait()
    assert (ran.status, ran.verdicts()) == (1, toy_run.verdicts())


def test_shards_add_up_to_one_process_and_a_missing_one_is_named(toy_run, command):
    shards = [
        command(*SAME, "-n0", f"--shard={index}/2", f"--out={index}").verdicts(index)
        for index in "12"
    ]
    assert shards[0] | shards[1] == toy_run.verdicts()
    assert not shards[0].keys() & shards[1].keys()
    assert "Shard 2/2 is missing" in command("report", "1", "--out", "all.html").stderr
    assert "missing" not in command("report", "1", "2", "--out", "all.html").stderr


@pytest.mark.parametrize(
    ("chosen", "shares"),
    [(None, ["GPU-a", "GPU-b", "GPU-c", "GPU-a"]), ("2, 5", list("2525")), ("3", list("3333"))],
)
def test_workers_take_the_visible_gpus_in_turn(tmp_path, monkeypatch, chosen, shares):
    listing = tmp_path / "nvidia-smi"
    listing.write_text("#!/bin/sh\nprintf 'GPU-a\\nGPU-b\\nGPU-c\\n'\n")
    listing.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(spread, "threadpool_limits", lambda threads: None)
    variables = {"PATH": str(tmp_path)} | ({"CUDA_VISIBLE_DEVICES": chosen} if chosen else {})
    taken = []
    for number in range(4):
        monkeypatch.setattr(os, "environ", dict(variables))
        worker = {"workerid": f"gw{number}", "workercount": 4}
        spread.introduce(worker)
        assert spread.take_share(worker) == 4
        taken.append(os.environ["CUDA_VISIBLE_DEVICES"])
    assert taken == shares
