"""A program as the objective."""

import os
import selectors
import shutil
import subprocess
import sys
from collections import deque
from collections.abc import Iterator
from typing import Any

from hptune.errors import InputError
from hptune.objectives.invocation import Invocation
from hptune.objectives.messages import Job, Usage
from hptune.objectives.parsing import Lines, Parser
from hptune.objectives.reporter import Reporter, TrialError
from hptune.processes import cause_of_death, end_command


class Command:
    def __init__(self, job: Job) -> None:
        assert job.command
        self.job, self._invocation = job, Invocation(job.command, job.args, job.config, job.optional)
        self._template = self._invocation.template
        program = self._template.words[0]
        if "{" not in program and not shutil.which(program):
            mend = "Make it executable and write ./ before it, or put its interpreter first"
            mend = mend if os.path.isfile(program) else "Check the name; a relative path starts at the current folder"
            raise InputError(f"there is no program '{program}'. {mend}", "command")

    def set_up(self) -> None:
        pass

    def usage(self) -> Usage | None:
        return None

    def run(self, reporter: Reporter) -> None:
        task, folder = reporter.task, self.job.folder(reporter.task.number)
        self._invocation.write_files(task.params, folder)
        words = self._invocation.arguments(task.params, task.number, task.seed, folder)
        parser, complaints = Parser(self.job.metric, self.job.needs), deque[str](maxlen=20)
        environment = os.environ | {"PYTHONUNBUFFERED": "1"}
        try:
            process = subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=environment)
        except (OSError, ValueError) as error:
            raise TrialError(f"cannot start {words[0]}: {error}") from None
        with process:
            try:
                for line, is_error in _output(process):
                    if is_error:
                        parser.note_error_line(line)
                        complaints.append(line[:500])
                    elif parser.feed(line) and parser.step:
                        reporter.report(parser.step, line[:500])
            finally:
                end_command(process.pid)  # the command if it still runs, and whatever it left behind
        if process.returncode:
            raise TrialError("\n".join([f"the command {cause_of_death(process.returncode)}", *complaints]))
        if (result := parser.finish(bare=parser.metric != "seconds")) is not None:
            reporter.result(result)


def _output(process: "subprocess.Popen[bytes]") -> Iterator[tuple[str, bool]]:
    """Each line, and whether it is from standard error, until the program ends. All of it is passed on as well."""
    pipes: list[Any] = [process.stdout, process.stderr]
    with selectors.DefaultSelector() as selector:
        for pipe in pipes:
            selector.register(pipe, selectors.EVENT_READ, Lines())
        while selector.get_map():
            if ended := process.poll() is not None:
                end_command(process.pid)  # or one that holds the pipes would keep them open
            if not (ready := selector.select(0.1)) and ended:
                break
            for key, _ in ready:
                if not (chunk := os.read(key.fd, 65536)):
                    selector.unregister(key.fileobj)
                sys.stderr.buffer.write(chunk)
                sys.stderr.buffer.flush()
                yield from ((line, key.fileobj is process.stderr) for line in key.data.feed(chunk))
    process.wait()
