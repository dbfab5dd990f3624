"""The rules at their plainest: one message at a time, with lists and dicts, and nothing saved."""

import math
from collections import Counter
from types import SimpleNamespace

import numpy as np

from csarf.decisions.alert_cap import AlertCap
from csarf.decisions.policy import DECISIONS, Policy
from csarf.forest.model import Model
from csarf.inputs.features import Rows


def trusted_time(said):
    is_trusted = said and said["time"] is not None and said["time"] <= said["arrived"] + 86_400
    return said["time"] if is_trusted else None


def merged(scenario):
    """The order of the records when all were written beforehand."""

    def rank(place):
        said = scenario.meanings[place]
        time = trusted_time(said)
        return (-math.inf, False, place) if time is None else (time, "amount" not in said, place)

    def arrival(place):
        said = scenario.meanings[place]
        return said["arrived"] if said else -math.inf

    def is_timeless_label(place):
        said = scenario.meanings[place]
        return said and "amount" not in said and trusted_time(said) is None

    order, next_offsets = [], dict.fromkeys(scenario.log, 0)
    while heads := [(*p, n) for p, n in next_offsets.items() if n < len(scenario.log[p])]:
        first = min(
            heads, key=lambda place: (arrival(place), bool(is_timeless_label(place)), place)
        )
        others = [place for place in heads if not is_timeless_label(place)]
        order.append(first if is_timeless_label(first) else min(others, key=rank))
        next_offsets[order[-1][:2]] += 1
    return order


class Rules:
    def __init__(self, config, role):
        self.config, self.role, self.model = config, role, Model(config.model.parameters)
        rate = config.model.max_alert_rate
        self.policy = Policy(config.savings, AlertCap(rate) if rate else None)
        self.clock, self.kept, self.graded, self.scores = -math.inf, [], [], []
        self.counts, self.departed = Counter(), []

    def take(self, said):
        if said is None:
            self.counts["malformed"] += 1
        elif self.config.labels:
            self.take_late(said)
        else:
            self.take_inline(said)

    def take_inline(self, said):
        entry, first = self.serve(said), self.find(said["id"])
        if first:
            self.counts["repeats"] += 1
            first.rows = entry.rows
        else:
            self.kept.append(first := entry)
            self.kept = self.kept[max(len(self.kept) - self.config.state.dedupe_ids, 0) :]
        if said["label"] not in (None, first.label):
            self.settle(first, said["label"])

    def take_late(self, said):
        time, is_transaction = trusted_time(said), "amount" in said
        if time is None:
            time = said["arrived"] if self.clock == -math.inf else self.clock
        elif time > self.clock and (is_transaction or self.role == "all"):
            self.clock = time
            self.expire()

        first = self.find(said["id"])
        entry = self.serve(said) if is_transaction else None
        is_new = entry and (not first or first.state == "early_label")
        if is_new and entry.id in self.departed[::-1][: self.config.state.dedupe_ids]:
            self.counts["repeats"] += 1
        elif is_new:
            entry.time = time
            self.kept = [other for other in self.kept if other is not first] + [entry]
            if said["label"] is not None:
                entry.label_time = time
                self.settle(entry, said["label"])
            if first:
                self.label(entry, first.label, max(first.label_time, entry.label_time))
        elif first:
            self.counts["repeats"] += is_transaction
            if said["label"] is not None:
                time = max(time, first.label_time) if trusted_time(said) is None else time
                self.counts[self.label(first, said["label"], time)] += 1
        else:
            early = {"id": said["id"], "label": said["label"], "time": time, "label_time": time}
            self.kept.append(SimpleNamespace(state="early_label", **early))
            self.counts["early"] += 1

        if len(self.kept) > self.config.labels.max_pending:
            victim = (self.oldest("settled") + self.oldest("early_label") + self.oldest("waiting"))[
                0
            ]
            self.drop(victim, victim.state)

    def label(self, entry, label, time):
        is_stale, entry.label_time = time < entry.label_time, max(time, entry.label_time)
        if label == entry.label:
            return "duplicate"
        if is_stale:
            return "stale"
        if entry.state == "settled":
            outcome = "late" if entry.label is None else "reversal"
            self.settle(entry, label)
            return outcome
        outcome, entry.label = "matched" if entry.label is None else "replaced", label
        if entry.state == "waiting" and self.config.labels.missing == "ignore":
            self.settle(entry, label)
        return outcome

    def expire(self):
        settings = self.config.labels
        for entry in self.oldest("waiting", older_than=settings.maturity):
            if entry.label is not None:
                self.settle(entry, entry.label)
            elif settings.missing == "ignore":
                self.drop(entry, "ignored")
            elif DECISIONS[entry.decision] in settings.unverified:
                entry.state = "settled"
                self.counts["unverified"] += 1
            else:
                self.settle(entry, 0)
                self.counts["legit"] += 1
        for entry in self.oldest("early_label", older_than=settings.maturity):
            self.drop(entry, "unmatched_label")
        for entry in self.oldest("settled", older_than=settings.keep):
            self.drop(entry, None)

    def serve(self, said):
        rows = Rows(self.config.fields.kinds, np.array([[said["amount"], said["age"], math.nan]]))
        score, decision = said.get("score"), said.get("decision")
        if score is None:
            scores = self.model.view().score(rows)
            amounts = np.array([said["amount"]])
            score, decision = scores.score[0], self.policy.decide(*scores[:2], amounts)[0]
            self.scores.append((said["id"], score, DECISIONS[decision], self.counts["learned"]))
        return SimpleNamespace(
            id=said["id"],
            rows=rows,
            amount=said["amount"],
            score=score,
            decision=decision,
            state="waiting",
            label=None,
            label_time=-math.inf,
        )

    def settle(self, entry, label):
        if any(entry is other for other in self.graded):
            self.counts["regraded"] += 1
        else:
            self.graded.append(entry)
        entry.state, entry.label = "settled", label
        self.model.test_then_train(entry.rows, np.int8([label]), served=np.array([entry.score]))
        self.counts["learned"] += 1

    def find(self, id_):
        return next((entry for entry in self.kept if entry.id == id_), None)

    def oldest(self, state, older_than=None):
        entries = sorted((e for e in self.kept if e.state == state), key=lambda e: e.time)
        return [e for e in entries if older_than is None or self.clock - e.time > older_than]

    def drop(self, entry, count):
        self.kept = [other for other in self.kept if other is not entry]
        if entry.state == "settled":
            self.departed.append(entry.id)
        if count:
            self.counts[count] += 1
