"""When Python looks for garbage, in a process that does little but analyze."""

import gc

# A file's IR is many small objects that live until its report is done, so looking sooner is futile.
_ALLOCATIONS_PER_COLLECTION = 600_000


def collect_garbage_rarely() -> None:
    # What outlives one look is mostly garbage by the next.
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION, 1, 1)
