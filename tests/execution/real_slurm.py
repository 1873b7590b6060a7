"""`make slurm`: a real one-node SLURM, with its own daemons, key and configuration, on loopback.

It needs root, and Debian's munge, slurmctld, slurmd and slurm-client. It takes about three minutes.
"""

import os
import signal
import socket
import subprocess
from contextlib import ExitStack

import psutil
import pytest

from tests.execution.batch import daemon, free_port
from tests.support import wait_until

CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={controller}
SlurmdPort={node}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket={folder}/munge.socket
SlurmUser=root
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
NodeName={host} NodeAddr=127.0.0.1 CPUs=4 RealMemory=4000
PartitionName=short Nodes={host} Default=YES State=UP
PartitionName=stopped Nodes={host} State=DOWN
"""
JOB = {"cores": 2, "processes": 1, "memory": "1GB", "walltime": "0:01:00", "interface": "lo"}
TRAINING = """
    import os, signal, time
    def f(x, trial):
        ending, saved = [], trial.dir / "step"
        signal.signal(signal.SIGTERM, lambda *_: ending.append(True))
        for step in range(int(saved.read_text()) if saved.exists() else 0, {"short": 3, "long": 100}[x]):
            time.sleep(1)
            if ending:  # it saves only now, so it needs its grace period
                saved.write_text(str(step))
                return -1
            print(step, os.environ["SLURM_JOB_ID"])
            trial.report({"loss": 100 - step, "threads": int(os.environ["OMP_NUM_THREADS"])}, step=step)
"""


def ask(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout.split()


def queued():
    return ask("squeue", "--noheader", "--format=%i")


@pytest.fixture(scope="module", autouse=True)
def slurm(tmp_path_factory):
    folder, host = tmp_path_factory.mktemp("slurm"), socket.gethostname().split(".")[0]
    assert socket.gethostbyname(host).startswith("127."), "SLURM listens at the host's name, which must be loopback"
    (folder / "slurm.conf").write_text(
        CONFIGURATION.format(host=host, folder=folder, controller=free_port(), node=free_port())
    )
    (folder / "munge.key").write_bytes(os.urandom(128))
    files = {"key-file": "key", "socket": "socket", "pid-file": "pid", "seed-file": "seed"}
    with pytest.MonkeyPatch.context() as patch, ExitStack() as daemons:
        patch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
        options = [f"--{option}={folder}/munge.{ending}" for option, ending in files.items()]
        daemons.enter_context(daemon(folder / "munged.log", "/usr/sbin/munged", "--foreground", "--force", *options))
        wait_until((folder / "munge.socket").exists)
        started = [
            daemons.enter_context(daemon(folder / f"{name}.log", f"/usr/sbin/{name}", "-D"))
            for name in ("slurmctld", "slurmd")
        ]
        wait_until(lambda: ask("sinfo", "--noheader", "--partition=short", "--format=%t") == ["idle"])
        connections = [each for process in started for each in psutil.Process(process.pid).net_connections()]
        assert all(each.laddr.ip.startswith("127.") for each in connections)
        yield
        ask("scancel", "--user=root")
        wait_until(lambda: not queued())


def test_a_run_that_outlasts_its_jobs(project, no_thread_counts):
    space = {"x": ["long", "short"]}
    project.experiment(TRAINING, cluster={"slurm": JOB}, workers=2, space=space, budget=2)
    assert project.start().wait(600) == 0, project.lines("out.txt")
    assert not queued()
    for trial in project.trials:
        steps = {"short": 3, "long": 100}[trial["params"]["x"]]
        assert (trial["status"], trial.get("attempts", 1), trial["metrics"]["threads"]) == ("ok", 1, 2)
        assert trial["curve"] == [100 - step for step in range(steps)]
        lines = [line.split() for line in project.lines(f"results.trials/{trial['number']}/output.log")]
        assert [int(step) for step, _ in lines] == list(range(steps))
        assert (len({job for _, job in lines}) > 1) == (steps == 100)
    assert len(project.trials) == 2


def test_a_refused_job(project):
    project.experiment(TRAINING, cluster={"slurm": JOB | {"queue": "missing"}})
    assert "invalid partition" in project.run(status=1).stderr


def test_a_job_that_is_cancelled_while_it_waits_is_replaced_and_none_outlives_the_run(project):
    project.experiment(TRAINING, cluster={"slurm": JOB | {"queue": "stopped"}}, workers=2)
    for number in (signal.SIGINT, signal.SIGKILL):
        run = project.start()
        wait_until(lambda: len(queued()) == 2)
        ask("scancel", cancelled := queued()[0])
        wait_until(lambda: len(jobs := queued()) == 2 and cancelled not in jobs)
        run.send_signal(number)
        assert run.wait(60) in (130, -signal.SIGKILL)
        wait_until(lambda: not queued(), 0 if number == signal.SIGINT else 10)
