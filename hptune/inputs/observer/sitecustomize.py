"""Python imports this as it starts, since hptune puts this folder on PYTHONPATH. Any version of Python can run it."""

import os
import sys

try:
    import hptune_observer  # type: ignore[import-not-found]
    import hptune_trackers  # type: ignore[import-not-found]

    hptune_observer.start_from_environment()
    hptune_trackers.start()
except Exception:  # an old Python runs the script unobserved
    pass

# Step aside for the sitecustomize that this one hides.
sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
_this = sys.modules.pop("sitecustomize")
try:
    import sitecustomize  # type: ignore[import-not-found]  # noqa: F401
except ImportError as error:
    sys.modules["sitecustomize"] = _this
    if "sitecustomize" not in str(error):
        raise
