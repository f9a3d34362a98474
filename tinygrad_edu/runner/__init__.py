"""Running code that was written for PyTorch: its import paths, and errors for what is missing."""
