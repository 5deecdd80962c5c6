"""The code that runs inside a sandbox. It imports nothing else of proctor.

    host ==stdin/stdout== supervisor --fork--> sample            (standard judge)
                                     --fork--> tester            (strict judge)
                                     --fork--> sample <--socket pair--> tester
                                     --fork--> Python's compiler (for a whole batch)
                                     --fork--> prover            (beside a slow sample)
                                     --fork--> keeper --fork--> sample      (a Python script)
                                     --fork--> compiler, then program (other languages)
                                     --fork--> warm compiler, which outlives a sample

The host starts `boot.py` and sends it this package, so an image never holds a stale copy.
`jobs.py` says what the host may ask for, and `wire.py` how the answers are laid out.

The supervisor has no capabilities and runs no sample's code. It takes a batch of jobs, forks
for each in turn, watches the clock and the limits, empties the scratch folder, and answers.
A fork inherits memory, so the supervisor never holds a program, a test or a report: they pass
through a buffer that is not inherited, into in-memory files from which each child reads its own.

A child reads its part of the job, jails itself (Landlock for files, seccomp for system calls),
closes every descriptor, and only then compiles anything. It leaves its report in a page that it
shares with the supervisor. A child that could not jail itself says so on a pipe that is closed
before any sample runs, so a sample cannot pass off its own failure as ours.

Under the strict judge only the tester has the tests and the report page.
"""
