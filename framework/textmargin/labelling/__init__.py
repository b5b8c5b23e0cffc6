"""Getting labels: finding categories, picking documents to label, and finding wrong labels."""
