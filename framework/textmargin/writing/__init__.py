"""Writing documents and predictions in the formats that other tools read."""
