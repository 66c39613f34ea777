"""Scripts that measure gnn's time and peak memory on large inputs."""
