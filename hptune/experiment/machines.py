"""The keys that say where trials run: `gpus` and `cluster`."""

import re
from typing import Annotated, Any

from pydantic import BeforeValidator, JsonValue, TypeAdapter, ValidationError, WithJsonSchema

from hptune.errors import suggest
from hptune.space.parameters import Index

QUEUES = ("slurm", "pbs", "lsf", "sge", "oar", "moab", "htcondor")  # the batch systems of dask-jobqueue
EXAMPLE = '{slurm: {cores: 8, memory: 32GB, walltime: "4:00:00"}}'

_Entries = list[Index | list[Index]]


def _gpus(value: Any) -> Any:
    try:
        entries = TypeAdapter(_Entries).validate_python(value if isinstance(value, list) else [value])
    except ValidationError:
        raise ValueError("should be device ids from 0, as in [0, 1], or lists of them: [[0, 1], [2, 3]]") from None
    if any(isinstance(entry, list) and (not entry or len(set(entry)) < len(entry)) for entry in entries):
        raise ValueError("a worker's list should name one device or more, each once, as in [[0, 1], [2, 3]]")
    return entries


def _cluster(value: Any) -> Any:
    if isinstance(value, str) and value and value.lower() not in QUEUES:
        return value
    if not isinstance(value, dict) or len(value) != 1:
        raise ValueError(f"should be a Dask scheduler's address, a dotted path, or one queue, as in {EXAMPLE}")
    ((queue, options),) = value.items()
    if queue not in QUEUES:
        raise ValueError(f"unknown batch system '{queue}'. {suggest(str(queue), QUEUES)}")
    if not isinstance(options := {} if options is None else options, dict):
        raise ValueError(f"{queue} needs a mapping of options, as in {EXAMPLE}")
    return {queue: dict(_option(str(name).replace("-", "_"), given) for name, given in options.items())}


def _option(name: str, value: Any) -> tuple[str, Any]:
    """Refuses what dask-jobqueue would silently misread."""
    if name in ("cores", "processes", "job_cpu") and not (type(value) is int and value > 0):
        raise ValueError(f"{name} should be a whole number from 1, not {value}")
    if name == "memory" and not re.fullmatch(r"[\d.]+ ?[kmgt]i?b?", str(value), re.IGNORECASE):
        raise ValueError(f"memory needs a unit, as in 32GB; it is {value}")
    if name == "walltime" and not isinstance(value, str):
        raise ValueError(f'walltime should be in quotes and as the batch system reads it, as in "4:00:00", not {value}')
    lines = name in ("job_extra_directives", "job_directives_skip", "job_script_prologue", "worker_extra_args")
    return name, [value] if lines and isinstance(value, str) else value


_QUEUE = {"type": "object", "minProperties": 1, "maxProperties": 1, "propertyNames": {"enum": list(QUEUES)}}

Gpus = Annotated[_Entries, BeforeValidator(_gpus, json_schema_input_type=Index | _Entries)]
Cluster = Annotated[
    str | dict[str, dict[str, JsonValue]],
    BeforeValidator(_cluster),
    WithJsonSchema({"anyOf": [{"type": "string", "minLength": 1}, _QUEUE]}),
]
