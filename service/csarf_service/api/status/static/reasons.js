// Why a transaction got its decision, as sentences.

import { list, plain } from "./format.js";
import { inWords } from "./profiles.js";

/** What the record says beside the model's reasons. */
export function remarksOn({ rule, capped, out_of_range: far, warming_up }) {
  return [
    rule && `The rule “${rule}” decided this`,
    capped && "The cap on alerts turned this alert into an approval",
    far?.length && `${list(far)} ${far.length > 1 ? "are" : "is"} far outside all that the model has seen`,
    warming_up && "The model was warming up, so don't rely on its score",
  ].filter(Boolean);
}

/** The model's reasons for a transaction in the ledger, the strongest first. */
export function reasonsFor({ reasons, features }) {
  return (reasons ?? []).map(({ feature, value = features?.[feature] }) => {
    if (value === undefined) return `${feature} raised the score`;
    return inWords({ feature, value }) ?? `${feature} is ${plain(value)}`;
  });
}
