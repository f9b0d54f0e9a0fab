"""Start the kernel with the project mounted read-only, if Linux allows a private mount namespace.

This blocks the writes that Python hooks cannot intercept: those of compiled code and of subprocesses. It is a
separate script because a process can enter the namespace only before it starts threads.
"""

import sys

if __name__ == "__main__":
    sys.path[:] = [
        directory for directory in sys.path if directory != __file__.rpartition("launcher.py")[0][:-1]
    ]

import ctypes
import json
import os
import runpy

CLONE_NEWNS, CLONE_NEWUSER = 0x20000, 0x10000000
MS_RDONLY, MS_REMOUNT, MS_BIND, MS_REC, MS_PRIVATE = 0x1, 0x20, 0x1000, 0x4000, 0x40000
# Maps `statvfs` flags to `mount` flags: nosuid, nodev, noexec, noatime, nodiratime and relatime.
PRESERVED_FLAGS = {0x2: 0x2, 0x4: 0x4, 0x8: 0x8, 0x400: 0x400, 0x800: 0x800, 0x1000: 0x200000}


def mount_read_only(directories: list[str], writable_paths: list[str]) -> None:
    """Remount `directories` read-only. Do nothing if the system denies it, as most containers do."""
    libc = ctypes.CDLL(None)

    def mount_path(path: str, flags: int) -> bool:
        return not libc.mount(os.fsencode(path), os.fsencode(path), None, ctypes.c_ulong(flags), None)

    # Without `MS_PRIVATE`, the mounts would propagate to other namespaces.
    if not (_can_enter_namespace(libc) and _enter_namespace(libc) and mount_path("/", MS_REC | MS_PRIVATE)):
        return
    for path in writable_paths:
        if any(path.startswith(os.path.join(directory, "")) for directory in directories):
            mount_path(path, MS_BIND | MS_REC)
    for directory in directories:
        current_flags = os.statvfs(directory).f_flag
        preserved_flags = sum(flag for seen, flag in PRESERVED_FLAGS.items() if current_flags & seen)
        if mount_path(directory, MS_BIND | MS_REC):
            mount_path(directory, MS_REMOUNT | MS_BIND | MS_RDONLY | preserved_flags)


def _can_enter_namespace(libc: ctypes.CDLL) -> bool:
    """Test in a child process, since Ubuntu irreversibly grants the namespace and then denies its setup."""
    if not (child_pid := os.fork()):
        try:
            os._exit(0 if _enter_namespace(libc) else 1)
        finally:
            os._exit(1)
    return os.waitpid(child_pid, 0)[1] == 0


def _enter_namespace(libc: ctypes.CDLL) -> bool:
    user, group = os.geteuid(), os.getegid()
    if libc.unshare(CLONE_NEWNS if user == 0 else CLONE_NEWNS | CLONE_NEWUSER):
        return False
    proc_files = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
    for name, text in proc_files.items() if user else ():
        with open(f"/proc/self/{name}", "w") as file:
            file.write(text)
    return True


def main() -> None:
    with open(sys.argv.pop(1), encoding="utf-8") as file:
        settings = json.load(file)
    home = os.path.join(os.path.realpath(os.path.expanduser("~")), "")  # contains the libraries' caches
    directories = [
        directory for directory in settings["copy_paths"] if not home.startswith(os.path.join(directory, ""))
    ]
    if directories and sys.platform == "linux":
        mount_read_only(directories, [os.path.realpath(sys.prefix), settings["temp_directory"]])
    runpy.run_module("ipykernel_launcher", run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    main()
