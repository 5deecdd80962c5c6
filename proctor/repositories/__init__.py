"""Repository tasks: an image, a patch as the answer, and a command that runs the tests.

The image is someone else's, so no supervisor runs in it. Each sample gets a container of its own,
which the host drives and watches, and the verdict is read on the host.

    diffs.py       a patch, file by file
    test_paths.py  which of those files are tests, or their configuration
    trials.py      the job: what is to be tried, and how that went
    steps.py       applying a patch, and running a command on the result
    container.py   one container: start it, write files, run a command, read a file
    meter.py       what a container has used
    host.py        the engine's containers and images, for a process
    pulled.py      pulling images, and keeping them within a bound
    logs.py, junit.py   from a test runner's report to each test's result

`harnesses/repository.py` makes verdicts of these.
"""
