"""The programs that gnn races. Each runs as `python -m peers.NAME` and prints one JSON object."""
