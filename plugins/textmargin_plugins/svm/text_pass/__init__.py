"""One compiled pass from texts to a linear model's scores."""
