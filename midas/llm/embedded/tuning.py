"""Settings of the whole process that decide PyTorch's speed and memory on a CPU."""

import ctypes
import os
import platform

# Option numbers from glibc's malloc.h.
M_TRIM_THRESHOLD, M_TOP_PAD, M_MMAP_THRESHOLD = -1, -2, -3


def shorten_spinning() -> None:
    """Let idle OpenMP threads sleep soon. This has to come before PyTorch is imported.

    By default they spin for milliseconds. Once another process takes a core, a thread spins on
    the core that its partner needs, at each of the hundreds of operations in a forward pass.
    """
    os.environ.setdefault("GOMP_SPINCOUNT", "1000")


def keep_few_kernels() -> None:
    """oneDNN keeps a kernel for each shape, and most passes bring new shapes."""
    for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(name, "128")


def keep_freed_memory() -> None:
    """Stop glibc from returning each layer's tensors to the kernel and faulting them in again."""
    if platform.libc_ver()[0] == "glibc":
        for option, megabytes in {
            M_TRIM_THRESHOLD: 256,
            M_TOP_PAD: 64,
            M_MMAP_THRESHOLD: 32,
        }.items():
            ctypes.CDLL(None).mallopt(option, megabytes * 2**20)


def return_freed_memory() -> None:
    """Give the kernel what glibc holds in vain, such as weights that have been replaced."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
