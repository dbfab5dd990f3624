"""The booster of a boosted model: its sample, its fits and their schedule."""
