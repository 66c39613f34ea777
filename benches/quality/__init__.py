"""Scripts that test the models on public data. They need only Python's standard library."""
