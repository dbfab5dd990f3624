"""From a decided batch to the records that are served."""

import itertools
from datetime import UTC, datetime

from csarf.decisions.policy import DECISIONS
from csarf_service.core.batch import Batch
from csarf_service.core.messages import Score


def encode_scores(batch: Batch) -> list[Score]:
    served = batch.served
    return list(
        map(
            Score,
            batch.ids.tolist(),
            map(datetime.fromtimestamp, served["ts"].tolist(), itertools.repeat(UTC)),
            served["score"].tolist(),
            map(DECISIONS.__getitem__, served["decision"].tolist()),
            served["warming_up"].tolist(),
            served["model_version"].tolist(),
            served["model_generation"].tolist(),
            batch.reasons.tolist(),
        )
    )
