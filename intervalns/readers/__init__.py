"""From what users give to the model: options, the catalogue, and their own files."""
