"""The forest around the kernels: its parameters, its threads, and the copy that scores."""
