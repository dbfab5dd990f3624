"""A second model in shadow: who is who, its stage, and its comparison with the champion."""
