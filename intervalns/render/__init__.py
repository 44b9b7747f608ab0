"""Results as text, JSON fields, pictures, Python and Lean. Nothing here searches or writes."""
