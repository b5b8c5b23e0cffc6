"""How far several sources of labels agree, and a sheet of their disputes."""
