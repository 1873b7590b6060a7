"""`make ssh`: Dask's SSHCluster through a real sshd on loopback, whose sessions cannot see the project's folder.

It needs root, Debian's openssh-server, and asyncssh.
"""

import subprocess

from tests.execution.batch import daemon, free_port
from tests.support import wait_until

CONFIGURATION = """
ListenAddress 127.0.0.1:{port}
HostKey {folder}/host
AuthorizedKeysFile {folder}/user.pub
AuthenticationMethods publickey
PidFile none
StrictModes no
PermitUserRC no
"""
FACTORY = """
    from distributed import SSHCluster
    def make():
        local = dict(host="127.0.0.1", port=0, dashboard_address="127.0.0.1:0")
        keys = dict(client_keys=["{folder}/user"], known_hosts="{folder}/known", agent_path=None, config=None)
        return SSHCluster(
            ["127.0.0.1"] * 3, dict(port={port}, **keys), dict(nthreads=1, **local), dict(dashboard=False, **local)
        )
"""
MODEL = """
    import importlib, os
    def f(x):
        print("hello")
        return {"loss": importlib.import_module("pkg.maths").double(x), "sees": os.path.exists("experiment.yaml")}
"""


def test_an_ssh_cluster_is_used_as_it_is(project, tmp_path):
    folder, port = tmp_path, free_port()
    for name in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / name], check=True)
    (folder / "known").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
    (folder / "sshd.conf").write_text(CONFIGURATION.format(folder=folder, port=port))
    project.write("clusters.py", FACTORY.format(folder=folder, port=port))
    project.write("pkg/__init__.py", "")
    project.write("pkg/model.py", MODEL)
    project.write("pkg/maths.py", "def double(x): return 2 * x")
    project.write("train.sh", 'echo "loss: $1"; [ ! -e experiment.yaml ]')
    hide = f"mount -t tmpfs none {project.folder} && mount -t tmpfs none /run && mkdir /run/sshd"
    sshd = f"{hide} && exec /usr/sbin/sshd -D -e -f {folder}/sshd.conf"
    with daemon(folder / "sshd.log", "unshare", "--mount", "sh", "-c", sshd):
        wait_until(lambda: "listening" in (folder / "sshd.log").read_text())
        trials = project.tune(objective="pkg.model.f", cluster="clusters.make", workers=8, budget=40)
        assert all(t["value"] == 2 * t["params"]["x"] and not t["metrics"]["sees"] for t in trials)
        assert len(trials) == 40 and {trial["worker"] for trial in trials} == {0, 1}
        assert project.lines("results.trials/0/output.log") == ["hello"] and "Traceback" not in project.last.stderr
        project.write("pkg/maths.py", "def double(x): return 3 * x")
        assert "maths.py changed" in project.run("--budget", 41, status=2).stderr
        project.experiment(command="sh train.sh {x}", cluster="clusters.make", workers=1)
        project.run("--restart")
        assert [trial["value"] for trial in project.trials] == [trial["params"]["x"] for trial in project.trials]
