"""The reading of one run of a command, from before it starts to its result or a refusal."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import msgspec

from hptune.errors import InputError
from hptune.objectives.reading.file_state import FileState
from hptune.objectives.reading.files import Files, states_before, states_of, tables_in
from hptune.objectives.reading.gathering import Gathering, Missing, Unreadable
from hptune.objectives.reading.joining import StartOver
from hptune.objectives.reading.lines import Lines
from hptune.objectives.reading.output import Output
from hptune.objectives.reading.parsing import Parser
from hptune.objectives.reading.reader import Reader
from hptune.objectives.reading.series import Ambiguous, Choice
from hptune.objectives.reading.trackers import feed_rows, in_order, tracker_rows
from hptune.objectives.reading.transcript import KEPT, STDERR, TRACKED, Facts, Transcript
from hptune.objectives.reporter import Reporter, TrialError
from hptune.objectives.template import has_own_file
from hptune.storage.form import FILE
from hptune.values import brief, count, encodable

if TYPE_CHECKING:
    from hptune.objectives.reading.diagnosis import Diagnosis


class Attempt:
    def __init__(self, parser: Parser, reporter: Reporter, words: list[str]) -> None:
        self.job, self._parser, self._reporter, self._words = parser.job, parser, reporter, words
        self._task, self._folder = reporter.task, parser.job.folder(reporter.task.number)
        self._is_first = self._task.form is None  # no trial has succeeded yet
        self._reader, self._lines = Reader(reporter), (Lines(), Lines(), Lines())
        self._has_named_files, self._files = "file" in self.job.metrics, Files(parser, self._task, {})
        # `lines`, `pattern` and `file` say where the metrics are. Without them, every source is read.
        self.reads_everything = not self.job.metrics.keys() & {"lines", "pattern", "file"}
        form = self._task.form
        self.polls_files = self._has_named_files or bool(form and form.channel == FILE and not form.stand_in)
        self._output: Output | None = None  # while the output is being followed
        self.transcript = Transcript(self._folder, Facts([]))

    def recall(self) -> bool:
        """Take up what an earlier run could not read, if all that is needed of it is still there."""
        if not (self._folder / KEPT).exists():
            return False
        if kept := Transcript.kept(self._folder, self._words):
            self._open_files(kept.facts)
            if self._has_named_files and not self._are_intact(self._files.written(), kept.facts.written):
                kept.close()
                kept = None
        if not kept:  # the trial had reached its end, so its checkpoint would leave it nothing to report
            self._reporter.start_over()
            return False
        self.transcript = kept
        self._reporter.read_again(kept.facts.seconds)
        return True

    def _are_intact(self, found: dict[str, FileState], written: dict[str, FileState] | None) -> bool:
        """Whether the files found are as the command left them, or else none is found because the name is wrong."""
        if not found:
            return written is not None and states_of(list(written)) == written
        return all(
            Path(path).is_relative_to(self._folder) or (written or {}).get(path) == found[path] for path in found
        )

    def _open_files(self, facts: Facts) -> None:
        self._files = Files(self._parser, self._task, facts.before)

    def _candidates(self) -> list[str]:
        """The files in which the user may look for the metrics, after this trial."""
        if not self._is_first or self.job.metric == "seconds":
            return self._files.paths()
        return self._files.paths() + tables_in(str(self._folder)) + tables_in(os.getcwd(), self.job.trials)

    def begin(self) -> None:
        # Until a trial has shown the form, the steps may turn out to be in the files of the trial's folder.
        earlier, is_unknown = self._reporter.earlier, self._is_first and self.reads_everything
        has_own_files = (self.polls_files or is_unknown) and has_own_file(self.job.metrics.get("file", "{trial.dir}"))
        is_from_files = self.polls_files or earlier.source.startswith(FILE) or not earlier.steps
        if has_own_files and is_from_files and earlier.files is not None:
            files = Files(self._parser, self._task, msgspec.convert(earlier.files, dict[str, FileState]))
            self._reporter.add_missed(*files.steps(Gathering(self.job, self._task)))
        self._reporter.begin()
        self.transcript.facts.before = states_before(self._candidates())
        if has_own_files:
            self._reporter.note_files(states_of(self._files.paths()))
        self._open_files(self.transcript.facts)
        self._output = None if self.polls_files else Output(self._parser, self._reader)

    def follow(self, chunks: list[tuple[int, bytes]]) -> None:
        """Call often while the command runs, with what each stream has given."""
        for stream, chunk in chunks:
            if lines := self._lines[stream].feed(chunk):
                self.transcript.add(stream, lines)
                self._feed(stream, lines)
        if self.polls_files:
            self._files.poll(self._reader)

    def _feed(self, stream: int, lines: list[str]) -> None:
        try:
            if self._output and stream == TRACKED:
                feed_rows(self._parser, self._reader, tracker_rows(lines))
            elif self._output:
                self._output.feed(stream == STDERR, lines)
        except Unreadable:  # the command goes on, so that it need not run again
            self._output = None

    def conclude(self, replaced: Iterable[str]) -> None:
        """After the command has ended well. All rows are new in the files that it has `replaced`."""
        facts, live_steps = self.transcript.facts, len(self._reporter.curve)
        self._reporter.stop_clock()
        for path in replaced:
            facts.before.pop(path, None)
        self._open_files(facts)
        if not self.transcript.is_kept:
            facts.seconds = self._reporter.attempt_seconds
            if self._is_first or self._has_named_files:
                after = states_of(self._candidates())
                facts.written = {path: state for path, state in after.items() if state != facts.before.get(path)}
        try:
            choices = self._read()
        except StartOver as over:
            self._reporter.form, self._reporter.must_start_over = over.form, True
            return self._reporter.start_over()
        except Missing as missing:
            self._refuse_missing(missing.name)
        except Ambiguous as ambiguous:
            self._refuse(self._diagnosis().ambiguous(ambiguous.rivals, self._is_first))
        except Unreadable as problem:
            self._refuse(f"{problem}.")
        finally:
            if self.transcript.is_kept:
                self.transcript.forget()
        choice, steps = choices.get(self.job.metric), len(self._reporter.curve)
        notes = self._origin_note(choice) if self._is_first and (choice or self.job.metric != "seconds") else []
        if (self.job.max_steps or 0) > 1:
            came_late = self._has_named_files and live_steps < 2 and facts.seconds > 1 and not self.transcript.is_kept
            notes += self._diagnosis().about_stopping(steps, came_late)
        self._reporter.notes += [encodable("\n".join(notes))] if notes else []

    def _read(self) -> dict[str, Choice]:
        has_mlflow = any(series.channel == "mlflow" for series in self._reader.gathered.named(self.job.metric))
        if self._output and not has_mlflow:  # whose rows have yet to be put in order
            self._read_files()
        else:
            self._read_again()
        choices, gathered = self._reader.choices(), self._reader.gathered
        if not self._reader.followed(choices):
            self._read_again(choices)
            self._reader.gathered = gathered
        self._reader.finish(choices)
        return choices

    def _read_again(self, chosen: dict[str, Choice] | None = None) -> None:
        self._reporter.read_again()
        self._reader = Reader(self._reporter, chosen)
        output = Output(self._parser, self._reader)
        for stream, lines in () if self._has_named_files else self.transcript:
            if stream != TRACKED:
                output.feed(stream == STDERR, lines)
        if self.reads_everything:
            feed_rows(self._parser, self._reader, in_order(tracker_rows(self.transcript.lines(TRACKED))))
        self._read_files()

    def _read_files(self) -> None:
        if self._has_named_files or self.reads_everything:
            self._reporter.rule = None  # the trial has run to its end
            self._files.read(self._reader)

    def _diagnosis(self) -> "Diagnosis":
        from hptune.objectives.reading.diagnosis import Diagnosis

        return Diagnosis(self.job, str(self._folder), self.transcript)

    def _refuse_missing(self, name: str) -> NoReturn:
        """Once a trial has succeeded, or the user has run this one again unchanged, the fault is the trial's own."""
        problem, fix = self._diagnosis().missing(name, self.metrics_files(), self._reader.gathered.bare)
        settings, facts = ascii([self.job.needs, self.job.metrics]), self.transcript.facts
        if not self._is_first or facts.lacked == settings:
            raise TrialError(problem)
        facts.lacked = settings
        self._refuse(f"{problem}\n{fix}\nIf only this trial lacks it, run again as it is, and it counts as failed.")

    def _refuse(self, problem: str) -> NoReturn:
        self._reporter.forget_attempt()  # whose steps may be of the wrong series
        with suppress(OSError, UnicodeError):
            self.transcript.keep(self._words)
            flag = "" if self._is_first else " with --resume"
            problem += f"\nIts output is kept. Fix the experiment and run again{flag}: it is read without training."
        raise InputError(
            encodable(f"trial {self._task.number}: {problem}"), "metrics" if self.job.metrics else "command"
        )

    def _origin_note(self, choice: Choice | None) -> list[str]:
        """Where the value came from."""
        outcome, name = self._reporter.finish(), self.job.metric
        steps = len(outcome.curve or ())
        how = f"the {self.job.goal.score} of {count(steps, 'step')}" if steps > 1 else count(steps, "step")
        where = f" in {choice.steps.channel}" if choice and choice.steps.channel != FILE else ""
        agreeing, advice = self._reader.gathered.passed_over(choice), []
        is_of_folds = choice and "fold" in [*choice.steps.label.split(), *map(str.lower, choice.steps.metrics)]
        if is_of_folds and steps > 1 and self.job.goal.score == "last":
            advice = ["  Only the last fold counts. For the mean of all steps, write score: mean; or print the mean."]
        return [
            f"Trial {outcome.number} gave {name} = {brief(outcome.metrics[name], 6)}{where} ({how}).",
            f"  Read from: {(outcome.origin or 'an earlier attempt')[:200]}",
            *(f"  It agrees with: {series.last.excerpt}" for series in agreeing[:2]),
            *advice,
        ]

    def metrics_files(self) -> list[str]:
        """Those of `metrics.file` that the command has written."""
        return list(self._files.written()) if self._has_named_files else []
