"""What a user's code computes, as a graph of array operations, and what that graph means."""
