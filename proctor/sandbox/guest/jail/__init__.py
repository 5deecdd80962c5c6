"""What stands between a sample and the machine: files, system calls, limits and time."""
