"""Proofs that nothing does better: floors under delta, and step counts that all miss a band."""
