"""What a result shows, as plain values, and how a terminal and a notebook show those."""
