"""The label tree: linear SVMs over clusters of categories."""
