"""Keeps the tests and the benchmark from loading BPF into this machine's kernel, or reading it.

As root, pdata does both to embed the code of a kernel sample. That is for the guest alone.
"""

import ctypes
import os

PR_CAPBSET_READ, PR_CAPBSET_DROP = 23, 24
CAP_SYS_RAWIO, CAP_SYS_ADMIN, CAP_BPF = 17, 21, 39


def spare_the_kernel() -> None:
    """Programs that are started from now on lack the rights for it, but can still take samples."""
    prctl = ctypes.CDLL(None, use_errno=True).prctl
    for right in CAP_SYS_RAWIO, CAP_SYS_ADMIN, CAP_BPF:
        is_held = os.geteuid() == 0 and prctl(PR_CAPBSET_READ, ctypes.c_ulong(right)) == 1
        if is_held and prctl(PR_CAPBSET_DROP, ctypes.c_ulong(right)):
            raise OSError(ctypes.get_errno(), f"cannot give up capability {right}")
