"""Table 3 of Loezer et al. (2020), run again.

Each model tests and then trains with the paper's settings, and the first 1,000 rows are ungraded.
The method differs from the paper's in these ways:

- Its airli and privt were not available. Ten sets in place of twelve widen the critical difference.
- The forest is our engine, not MOA, with other random draws and a cap of 256 MB. Its two-way splits
  on categories matter most on Agrawal, and the baselines have them too.
- Like MOA's `AdaptiveRandomForestRE`, `arf-re` resamples only what the voting trees learn. Doing so
  for the background trees and the accuracy too costs 10 points of F1 on pozzl and 11 on santd.
  Unlike it, `arf-re` takes the class shares from all rows, and not just those that a tree learns.
- `csarf-calibrated` runs twice, for macro recall and for macro F1: no one threshold gives both.
- Average precision is scikit-learn's, where the paper has an area under the curve. The paper's
  values for elect are below chance for either class, so they were probably of the wrong one.
- The paper doesn't name its concepts of SEA and Agrawal, or the perturbation. Ours are the first of
  each and 5%, drawn anew for each seed, and many figures on them are far higher than the paper's.
  Compare those between models only.
- In our copy of pozzl, V1 to V28 are rounded to seven significant digits.
"""
