"""Scripts that measure nothing: they convert public data and record test fixtures."""
