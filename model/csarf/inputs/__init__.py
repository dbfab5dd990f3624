"""Features and labels, from the caller's values to the engine's."""
