"""What the tests, the benchmarks and the demo share. Not part of the wheel."""
