"""The keys that say where trials run: `gpus` and `cluster`."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from hptune.space.parameters import Index


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


Gpus = Annotated[list[Index], BeforeValidator(_listed, json_schema_input_type=int | list[int])]
Cluster = Annotated[str, Field(min_length=1)]
