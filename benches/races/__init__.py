"""Scripts that compare gnn with its peers, which they need installed."""
