"""Nanoseconds for each unit of work, on two cores of a recent laptop.

`make bench BENCH=costs` measures them again, and prints the lines for this table.
"""

RATES = {
    "words counted": 210.0,
    "word n-grams counted": 380.0,
    "character n-grams counted": 92.0,
    "entries weighted": 13.0,
    "entries alone": 9.1,
    "entries in lanes": 13.0,
    "entries with contrast": 8.0,
    "entries to a tight tolerance": 3.5,
    "entries near a boundary": 45.0,
    "entries beyond the cache": 1.6,
    "kernel values": 1.2,
    "kernel products": 0.017,
    "kernel values read": 0.52,
    "letter pairs": 0.6,
    "entries clustered": 200.0,
    "entries in nodes": 80.0,
    "scores ranked": 54.0,
    "scores thresholded": 200.0,
    "documents judged": 5900.0,
}
