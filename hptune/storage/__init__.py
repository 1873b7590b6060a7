"""The trial record, the log, ranking and export. Nothing here imports numpy or pydantic."""
