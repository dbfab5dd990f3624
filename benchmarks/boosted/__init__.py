"""The boosted strategy beside its two parts, River and MOA."""
