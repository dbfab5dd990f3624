"""From a decided batch to the records that are served."""

import itertools
from datetime import UTC, datetime

from csarf.decisions.policy import DECISIONS
from csarf_service.core.batch import Batch
from csarf_service.core.messages import Score


def encode_scores(batch: Batch) -> list[Score]:
    served, names = batch.served, ("warming_up", "model_version", "model_generation")
    times = map(datetime.fromtimestamp, served["ts"].tolist(), itertools.repeat(UTC))
    decisions = map(DECISIONS.__getitem__, served["decision"].tolist())
    model = (served[name].tolist() for name in names)
    ids, scores, reasons = batch.ids.tolist(), served["score"].tolist(), batch.reasons.tolist()
    remarks = batch.rules.tolist(), served["capped"].tolist(), batch.out_of_range.tolist()
    return list(map(Score, ids, times, scores, decisions, *model, reasons, *remarks))
