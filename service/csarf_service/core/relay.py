"""A scorer's work: transactions in, and their scores out, with a record for the learner."""

from collections.abc import Sequence

from csarf_service.config import Config
from csarf_service.core.counts import Counts
from csarf_service.core.decode.decoder import Decoder
from csarf_service.core.decode.served import encode_served
from csarf_service.core.messages import DeadLetter, InvalidMessage, Outputs, Record
from csarf_service.core.scoring import ModelSnapshot, Scorer


class Relay:
    def __init__(self, config: Config) -> None:
        self._decoder, self._scorer = Decoder(config.fields), Scorer(config)
        self.counts = Counts(self._scorer.traffic)

    def process(self, edition: ModelSnapshot, records: Sequence[Record]) -> Outputs:
        transactions, dead_letters = [], []
        for record in records:
            try:
                transactions.append(self._decoder.from_record(record))
            except InvalidMessage as refusal:
                dead_letters.append(DeadLetter(record, refusal.fault, refusal.detail))
                self.counts.dead_letters[refusal.fault] += 1
        self.counts.consumed += len(records)
        scores = self._scorer.score(edition, transactions, record=True)
        return Outputs(
            scores, dead_letters, encode_served(self._decoder.schema, transactions, scores)
        )
