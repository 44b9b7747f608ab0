"""Work on dense matrices, which no certificate covers: runs, measurements and enclosures."""
