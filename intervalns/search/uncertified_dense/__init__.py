"""Dense matrices whose roundings add up. Running them is evidence: no certificate covers it."""
