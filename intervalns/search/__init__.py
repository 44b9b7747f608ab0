"""The searches. None is trusted: whatever they find goes through the checker."""
