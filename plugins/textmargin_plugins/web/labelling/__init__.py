"""`textmargin label`: a local page for labelling a file, with a model that learns meanwhile."""
