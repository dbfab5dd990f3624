"""Score, grade, learn. The result depends on the records and their order, not on the batches."""

from collections.abc import Sequence, Set

from msgspec import Struct

from csarf import modelfile
from csarf.forest.catalog import name_of
from csarf.forest.model import Model
from csarf.quality.metrics import Quality
from csarf_service.config import Config, Role
from csarf_service.core.agenda import Agenda
from csarf_service.core.compatibility import adopt, new_model
from csarf_service.core.decode.decoder import Decoder
from csarf_service.core.decode.served import decode_served
from csarf_service.core.entries import Ledger
from csarf_service.core.grades import Grades, SavedGrades
from csarf_service.core.inline import InlineLabels
from csarf_service.core.late import LateLabels, LateState
from csarf_service.core.merge import Merger
from csarf_service.core.messages import (
    DeadLetter,
    Event,
    InvalidMessage,
    Outputs,
    Partition,
    Record,
    Score,
)
from csarf_service.core.recent import SavedIds
from csarf_service.core.scoring import ModelSnapshot, SavedCap, Scorer


class SavedPipeline(Struct):
    model: bytes  # a model file
    generation: int
    is_paused: bool
    grades: SavedGrades
    alert_cap: SavedCap | None
    ids: SavedIds | None
    late: LateState


class Pipeline:
    """With [labels] it needs a ledger, which its owner saves at the same moments as `save`."""

    def __init__(
        self,
        config: Config,
        saved: SavedPipeline | None = None,
        initial: Model | None = None,
        ledger: Ledger | None = None,
        role: Role = "all",
    ) -> None:
        self._config, self._decoder, self.merger = config, Decoder(config.fields), Merger()
        if saved:
            model = adopt(modelfile.from_bytes(saved.model), config, "The saved state")
        else:
            model = adopt(initial, config, "model.initial") if initial else new_model(config)
        self._grades = Grades(config, saved.grades if saved else None)
        self._scorer = Scorer(config, saved.alert_cap if saved else None)
        self.agenda = Agenda(config.fields, model, self._scorer, self._grades)
        self.counts = self.agenda.counts
        if saved:
            self.agenda.generation, self.agenda.is_paused = saved.generation, saved.is_paused
        self._late_state = saved.late if saved else LateState()
        self.labels: InlineLabels | LateLabels
        if config.labels:
            assert ledger
            # Labels outrun scorers that are behind, and would mature what those have yet to serve.
            labels_move_clock = role == "all"
            self.labels = LateLabels(
                self.agenda, config, ledger, self._late_state, labels_move_clock
            )
        else:
            self.labels = InlineLabels(
                self.agenda, config.state.dedupe_ids, saved.ids if saved else None
            )

    @property
    def model(self) -> Model:
        return self.agenda.model

    def process(self, records: Sequence[Record], unread: Set[Partition] = frozenset()) -> Outputs:
        """Records stay in `merger` while one of the `unread` partitions may hold earlier ones."""
        for record in records:
            self.merger.offer(record, self._decode(record))
        events, dead_letters = [], []
        for decoded in self.merger.take(unread):
            if isinstance(decoded, DeadLetter):
                dead_letters.append(decoded)
                self.counts.dead_letters[decoded.fault] += 1
            else:
                events.append(decoded)
        self.counts.consumed += len(events) + len(dead_letters)
        return Outputs(self.apply(events), dead_letters)

    def apply(self, events: Sequence[Event]) -> list[Score]:
        if events:
            self.labels.take(events)
        return self.agenda.take_scores()

    def edition(self) -> ModelSnapshot:
        return ModelSnapshot(self.model.snapshot(), self.agenda.generation)

    def quality(self) -> dict[str, Quality]:
        return self._grades.quality(name_of(self.model.parameters))

    def save(self) -> SavedPipeline:
        return SavedPipeline(
            model=modelfile.to_bytes(self.model),
            generation=self.agenda.generation,
            is_paused=self.agenda.is_paused,
            grades=self._grades.save(),
            alert_cap=self._scorer.save(),
            ids=self.labels.save() if isinstance(self.labels, InlineLabels) else None,
            late=self.labels.save() if isinstance(self.labels, LateLabels) else self._late_state,
        )

    def _decode(self, record: Record) -> Event | DeadLetter:
        kafka = self._config.kafka
        try:
            if record.topic == kafka.transactions_topic:
                return self._decoder.from_record(record)
            if record.topic == kafka.labels_topic:
                return self._decoder.late_label(record.value, record.timestamp)
            return decode_served(self._config.fields, record)
        except InvalidMessage as refusal:
            return DeadLetter(record, refusal.fault, refusal.detail)
