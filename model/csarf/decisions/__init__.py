"""From scores to actions, and what those cost."""
