"""Bounds on what a file may ask for, well above real models."""

MAX_NODES = 1_000_000
MAX_RANK = 32
MAX_EXPANDED_TENSOR_BYTES = 2 << 30
"""For a constant that stores fewer values than its shape holds. A whole graph is smaller."""
MAX_ARCHIVE_BYTES = 16 << 30
MAX_ARCHIVE_MEMBERS = 10_000
MAX_COMPRESSION_RATIO = 200
"""Applies once an archive has unpacked to RATIO_FREE_BYTES."""
RATIO_FREE_BYTES = 512 << 20
MAX_FOLDER_DEPTH = 6
