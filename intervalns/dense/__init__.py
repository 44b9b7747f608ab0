"""Results that no certificate covers: enclosures of singular values, and measurements."""
