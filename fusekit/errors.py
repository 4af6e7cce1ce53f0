"""The errors that users see. Each message names the file, the cause and the way out."""

import re

OUT_OF_MEMORY = "out of memory; free some, lower --jobs, or use smaller pictures or batches"
# OpenCV, ONNX Runtime, torch and the system's loader each have their own words for it.
_NO_MEMORY = re.compile(
    "out of memory|insufficient (virtual )?memory|bad_alloc|failed to allocate"
    "|can(no|')t allocate memory|can't start new thread|failed to map segment",
    re.IGNORECASE,
)


class FusekitError(Exception):
    """Bad input: the command line prints the message and exits with status 1."""


class UsageError(FusekitError):
    """A wrong option or argument: the command line exits with status 2."""


def is_out_of_memory(error: BaseException) -> bool:
    if isinstance(error, FusekitError):
        return False
    return isinstance(error, MemoryError) or bool(_NO_MEMORY.search(str(error)))
