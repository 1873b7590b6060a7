"""The worker process: reads a job and then tasks from one pipe, and answers on another."""

import faulthandler
import os
import sys
from typing import TYPE_CHECKING

import msgspec

from hptune.errors import HptuneError
from hptune.execution.pipes import Waiter
from hptune.objectives.messages import Job, Ready, Refused, Reply, Task
from hptune.objectives.trials import run_trial
from hptune.processes import adopt_orphans, fork_worker

if TYPE_CHECKING:
    from hptune.objectives.command import Command
    from hptune.objectives.function import Function


def load_objective(job: Job) -> "Command | Function":
    if job.command:
        from hptune.objectives.command import Command

        return Command(job)
    from hptune.objectives.function import Function

    return Function(job)


def serve(request_pipe: int, reply_pipe: int) -> None:
    for pipe in (request_pipe, reply_pipe):
        os.set_inheritable(pipe, False)
    pid, encode = os.getpid(), msgspec.json.Encoder().encode
    with open(request_pipe, "rb") as requests, open(reply_pipe, "wb") as replies:

        def send(reply: Reply) -> None:
            if os.getpid() != pid:  # a fork of the objective's has run on into this loop
                os._exit(0)
            replies.write(encode(reply) + b"\n")
            replies.flush()

        job = msgspec.json.decode(requests.readline(), type=Job)
        sys.path[:] = dict.fromkeys([*job.path, *sys.path])
        sys.argv[:] = [job.objective or ""]  # so that an objective's argparse sees no arguments of ours
        if job.command:
            adopt_orphans()
        try:
            objective = load_objective(job)
            objective.set_up()
        except HptuneError as error:
            return send(Refused(str(error), getattr(error, "key", "")))
        send(Ready(objective.sources()))
        waiter = Waiter()
        for task in map(msgspec.json.Decoder(Task).decode, requests):
            send(run_trial(job, objective, task, send))
            waiter.readable([request_pipe], 0)


if __name__ == "__main__":
    pipes = int(sys.argv[1]), int(sys.argv[2])
    fork_worker(os.dup(pipes[1]))
    faulthandler.enable()
    serve(*pipes)
