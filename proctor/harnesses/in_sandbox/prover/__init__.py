"""Proves that a program is in a `while` loop that never ends, or gives up.

Its modules are sent into the sandbox as one source. It runs the program and its tests again in a
process of its own, while the sample runs on. All that it can say is "endless", so a sample gains
nothing here.

The run here is the sample's run:

1. `check_safe` admits only syntax and names from short lists: there is no `try`, `async` or class,
   and no attribute is set. So there is no thread, signal, finalizer, clock, input or patched
   builtin. Any exception ends the program, but for a StopIteration that ends some iteration.
2. The two runs can then differ only by where objects lie in memory. That shows in `is`, which may
   be used only on None and booleans; and in an object's text, a set's order and a NaN's identity.
   `checked` sees each value that the program or its tests make or read, and gives up on those.
3. Adding those checks changes no meaning. Constant expressions are left for the compiler to fold,
   and a set may be written out only after `in`, since its order depends on how it is compiled.
4. There is less memory and stack here, so this run gets past no point where that one runs out.
5. Under the strict judge values cross as copies. `_across_processes` gives up wherever a copy could
   be told from the original, or could not be made.

Its loop never ends:

6. At the head of each turn, `Snapshot` takes all that the loop can read: its names, and through
   the program's functions their globals, cells and defaults. It takes only plain data, with its
   aliasing, and things that never change. Values with hidden state, such as iterators and sets,
   make it give up. So a turn is a function of its snapshot.
7. If two snapshots of one entry into the loop are equal, the turns between them repeat for ever.
8. A name that the loop only adds to is left out while it holds a number, but for its type. Nothing
   reads it, and the same additions to the same type cannot fail.
9. Nor can the loop fill its memory. A snapshot is small, and the run has left no garbage. A list or
   a text that grows is in the snapshot, and so is never proved. What the loop lets go of leads to
   nothing newer, so no chain grows behind it, out of the snapshot's sight.

Or it never ends though it counts. This is tried once, when the search for a repeat has failed:

10. Some ints are seen to move by a step in a round of turns. Each is swapped for a `Growing`, which
    stands for `start + k * step`, for every k from 0 up. How they were chosen does not matter.
11. A `Growing` answers only what has one answer for every k, and gives up on all else. So one more
    round, run with them, is the round from each of those states, the real one among them.
12. If it ends in the state for k + 1, every round leads to the next, and none leaves the loop.
    The ints gain a few bytes in a lifetime.
"""
