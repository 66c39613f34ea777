"""The programs that gnn races.

Each runs as `python -m benches.peers.NAME` and prints one JSON object.
"""
