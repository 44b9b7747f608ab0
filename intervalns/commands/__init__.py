"""One module a question, named as its command. Each reads its options, and returns a result."""
