"""The strict judge: the tests run in a *tester* process, and the sample in another.

Each side uses the other's values through a `Peer`. What has no behaviour of its author's is copied
(`values.py`), and copies of containers are kept in step (`twins.py`). Anything else stays where it
is, and the other side gets a *handle* to it (`handles.py`).

Why nothing that the sample does passes a test that it should fail. It controls its whole process,
this package's code there too. So the argument rests on the tester alone, which trusts no message.

1. It cannot read the tests. They are never in its memory or on the disk, and the jail closes the
   tester's memory to it. It learns only what the tests hand to it in a call or an assignment.
2. It cannot run code in the tester. Decoding builds only listed types. The tester imports nothing
   from the folder that the two share, and pytest has read all its files before the sample starts.
   Tests that evaluate, unpickle or import what they are given are refused by the host.
3. It cannot replace the tests' names. It supplies only those that the task asks for, and those that
   would otherwise be missing, but for the usual tools, such as `math` and `Counter`. The runner
   sees none of its marks, hooks, fixtures or tests.
4. It cannot decide a comparison with the tests' data, since it is never shown that data. Copies and
   subclasses of plain types compare in the tester. Another object may name one value that it stands
   for, without knowing the other operand, which is no more than it could have returned. `in`
   iterates in the tester. `+`, `-` and the predicates of texts and sets never reach it with such
   data, and what it makes of `*` or `/` cannot become a number. `claims.py` holds it to one story.
5. It cannot end a test early, or excuse one. Its exceptions are never a runner's. They end no
   iteration but their own, and its context managers swallow none that the tests do not name.
6. It cannot reach the tester through what it is given: see `lending.py`.
7. It cannot forge a result. Only the tester has the report page, and takes only failures from it.

Where right code might need what these forbid, the judge gives up on the task. A sample can bring
that about, but gains nothing: see `settled` in `grading/blame.py`.

What is left is what the tests themselves leave to the sample: a method of its own whose answer they
believe, such as `assert tree.is_valid()`, and a comparison of two of its own objects.
"""
