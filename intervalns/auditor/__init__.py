"""The engine of `audit`: from code or a table to findings and remedies."""
