"""`textmargin serve`: a model behind an HTTP API, with a page to try it."""
