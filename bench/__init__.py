"""Benchmarks. Each prints ratios within one run; see docs/performance.md."""
