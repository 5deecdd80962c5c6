"""The bytes that host and guest exchange, but for a job's. Both sides import this module.

Every frame is a LENGTH and that many bytes. The guest's first frame is JSON that describes its
runtime. After that the host sends batches, and the guest answers each with outcomes.

    batch:    BATCH, then the jobs, as in jobs.py
    outcomes: for each job that ran, an OUTCOME and the child's report
    report:   REPORT, then the exception's name and its message (or what was produced),
              then the values seen by failed tests, as in watching.py
              or, for a script, a STEP and its two parts for each step and fetched file
"""

import struct

LENGTH = struct.Struct("<I")
# The size of its records, and the seconds after which no further job is started.
BATCH = struct.Struct("<Id")
# Ending, exit status or signal, seconds charged, size of the report.
OUTCOME = struct.Struct("<BidI")
# Finding, line in the tests, line in the program, then the size of each of its three parts.
REPORT = struct.Struct("<BIIIII")
# Kind, ending, status, seconds charged, the first part's whole size, then each part's kept size.
# The parts are stdout and stderr, or a file's content and its path.
STEP = struct.Struct("<BBidQII")
COMPILED, RAN, FETCHED = range(3)

# How each line starts that a function's process writes: see functions.py.
RETURNED, FAILED = b"=", b"!"
# On its stderr, where notes are kept: how a line starts that has an exception's lines.
NOTED_LINES = b"\0"

MAX_REPORT_BYTES = 1 << 20
# At the end of the strict judge's report page: the sample's process id, from the supervisor, and
# from the tester the seconds that both processes have spent on passing values to each other.
SAMPLE, CROSSING = struct.Struct("<Q"), struct.Struct("<d")
SAMPLE_AT, CROSSING_AT = MAX_REPORT_BYTES - 16, MAX_REPORT_BYTES - 8
TOO_LARGE_TO_CROSS = 99  # The exit status of a sample's process whose answer is.
MAX_OUTCOMES_BYTES = 4 << 20
# Of a script's stdout, and as much again of the files fetched from it. With none, of both.
MAX_ANSWER_BYTES = 16 << 20
MAX_SCRIPT_OUTCOMES_BYTES = 2 * MAX_OUTCOMES_BYTES + 2 * MAX_ANSWER_BYTES
MAX_MESSAGE_CHARS = 2000
MAX_PYTHON_THREADS, MAX_COMMAND_THREADS = 64, 200

# Endings: what the supervisor saw. A sample cannot forge these.
(
    REPORTED,
    EXITED,
    SIGNALLED,
    OUT_OF_TIME,
    TOO_MANY_THREADS,
    TOO_MUCH_SCRATCH,
    COMPILED_TOO_LONG,
    ENDLESS,  # The status is then the loop's line.
    STARVED,
    DISK_FULL,
    JAIL_FAILED,
) = range(11)

# Added to an ending whose report comes after the sample's notes: see notes.py.
WITH_NOTES, NOTES_HALF_BYTES, MAX_NOTED_LINES = 0x80, 4 << 10, 30

# Added to a finding by a tester that lives on, for the next job.
TESTER_STAYS = 0x80

# Findings: what the process that ran the tests says. Zero is a page that nobody wrote.
(
    PASSED,
    CHECK_FAILED,
    NOT_COMPILED,
    RAISED,
    EXHAUSTED,
    CALLED_EXIT,
    NOT_PLAIN,
    INAPPLICABLE,
    PRODUCED,
    OVER_ITS_SHARE,  # The sample used up the time that the tests gave it for one call.
) = range(1, 11)
