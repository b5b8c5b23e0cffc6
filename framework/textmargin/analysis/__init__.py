"""Questions about a model or its data: predict, evaluate, compare, explain, audit and inspect."""
