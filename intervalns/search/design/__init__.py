"""Designing schedules. The search is untrusted: what it finds is reported once it is certified."""
