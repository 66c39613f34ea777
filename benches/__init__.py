"""The benchmark scripts. Each runs as a module, from the repository root.

    python -m benches.quality.ranking --help

docs/performance.md names the script behind each table, and `reproduce` runs them all.
"""
