"""The one folder that a sample may write in."""

import contextlib
import errno
import os
import stat
import time

MAX_ENTRIES = 2000


class Scratch:
    def __init__(self, path: str, limit_bytes: int, own_file_system: bool) -> None:
        self.path = os.path.realpath(path)
        self._limit = limit_bytes
        self._own_file_system = own_file_system
        self._shows_changes = False
        self._mark_unused()

    def try_its_time(self) -> None:
        """Where a new file changes the folder's time, it need not be listed after each sample."""
        with contextlib.suppress(OSError):  # A full disk is reported by the first job.
            os.close(os.open(f"{self.path}/trial", os.O_CREAT | os.O_WRONLY))
            self._shows_changes = not self._has_held_nothing()
        self.empty()

    def _mark_unused(self) -> None:
        """Set its time back, so that any change shows, however coarse the file system's clock."""
        os.utime(self.path, (time.time() - 60,) * 2)
        self._unused_time = os.stat(self.path).st_mtime_ns

    def _has_held_nothing(self) -> bool:
        """A Python sample can neither set a time nor make a file that never had a name."""
        return os.stat(self.path).st_mtime_ns == self._unused_time

    def is_over_limit(self, pids: list[int]) -> bool:
        if self._own_file_system and self._bytes_on_disk() > self._limit:
            return True
        sizes: dict[int, int] = {}
        folders = [self.path]
        while folders and len(sizes) <= MAX_ENTRIES:
            try:
                self._measure_folder(folders.pop(), sizes, folders)
            except OSError as error:  # The sample is still at work in there.
                if error.errno == errno.ENAMETOOLONG:
                    return True
        # This search is half the cost of watching a long sample.
        if not (self._own_file_system or self._has_held_nothing()):
            for pid in pids:
                self._measure_deleted(pid, sizes)
        return len(sizes) > MAX_ENTRIES or sum(sizes.values()) > self._limit

    def _bytes_on_disk(self) -> int:
        """Deleted files included. It matters under bubblewrap, whose tmpfs has no size."""
        disk = os.statvfs(self.path)
        return (disk.f_blocks - disk.f_bfree) * disk.f_frsize

    def _measure_folder(self, folder: str, sizes: dict[int, int], folders: list[str]) -> None:
        if not os.access(folder, os.R_OK | os.X_OK):
            os.chmod(folder, 0o700)
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
                    sizes[entry.inode()] = 0
                else:
                    sizes[entry.inode()] = entry.stat(follow_symlinks=False).st_size
                if len(sizes) > MAX_ENTRIES:
                    return

    def _measure_deleted(self, pid: int, sizes: dict[int, int]) -> None:
        """A deleted file takes space for as long as it is open or mapped."""
        try:
            # The first thread may have ended, and then /proc shows nothing for it.
            thread = f"/proc/{pid}/task/{os.listdir(f'/proc/{pid}/task')[-1]}"
            for fd in os.listdir(f"{thread}/fd"):
                info = os.stat(f"{thread}/fd/{fd}")
                if stat.S_ISREG(info.st_mode) and info.st_nlink == 0:
                    sizes[info.st_ino] = info.st_size
            with open(f"{thread}/maps", "rb") as file:
                maps, prefix = file.read(), os.fsencode(self.path)
            for line in maps.splitlines() if prefix in maps else ():
                if line.endswith(b"(deleted)") and prefix in line:
                    # Its size cannot be seen, so it counts as the largest file allowed.
                    sizes.setdefault(int(line.split()[4]), self._limit)
        except (OSError, IndexError):
            return

    def host_disk_is_full(self) -> bool:
        if self._own_file_system:
            return False
        disk = os.statvfs(self.path)
        no_inodes = disk.f_files > 0 and disk.f_favail < MAX_ENTRIES
        return no_inodes or disk.f_bavail * disk.f_frsize < self._limit

    def is_unused(self) -> bool:
        return self._has_held_nothing() and (self._shows_changes or not os.listdir(self.path))

    def empty(self) -> None:
        """Folders are moved to the top instead of walked, so no depth of nesting is too deep."""
        while entries := os.listdir(self.path):
            for name in entries:
                path = f"{self.path}/{name}"
                if not stat.S_ISDIR(os.lstat(path).st_mode):
                    os.unlink(path)
                    continue
                os.chmod(path, 0o700)
                for inner in os.listdir(path):
                    if stat.S_ISDIR(os.lstat(f"{path}/{inner}").st_mode):
                        os.chmod(f"{path}/{inner}", 0o700)
                    os.rename(f"{path}/{inner}", f"{self.path}/{os.urandom(12).hex()}")
                os.rmdir(path)
        self._mark_unused()
