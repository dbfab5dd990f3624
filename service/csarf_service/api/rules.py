"""The route that shows how each rule has done."""

from collections import Counter

from fastapi import APIRouter
from pydantic import BaseModel, Field

from csarf.decisions.policy import Decision
from csarf_service.api.backend import Backend
from csarf_service.core.rule_tallies import Tally
from csarf_service.worker.report import Report


class RuleFigures(BaseModel):
    name: str
    decision: Decision
    hits: int = Field(
        description="Transactions that it decided. A scorer counts its own, since it started."
    )
    graded: int | None = Field(description="Those that have a label. Null on a scorer.")
    frauds: int | None = Field(description="Those labelled fraud. Null on a scorer.")
    precision: float | None = Field(
        description="`frauds / graded`, so for a rule that approves, lower is better. "
        "Null until one is graded."
    )


class Rules(BaseModel):
    rules: list[RuleFigures]


def router(backend: Backend) -> APIRouter:
    routes = APIRouter(prefix="/v1", tags=["model"])

    @routes.get("/rules")
    async def rules() -> Rules:
        """The rules in force, in the order in which they are tried."""
        return Rules(rules=figures(backend, backend.worker.report))

    return routes


def own_hits(backend: Backend, report: Report) -> Counter[str]:
    """On Kafka and over REST, since this instance started."""
    return report.status.counts.traffic.rule_hits + backend.pipeline.counts.traffic.rule_hits


def figures(backend: Backend, report: Report) -> list[RuleFigures]:
    tallies, rows = report.view.rules or {} if report.view else {}, []
    is_scorer, own = backend.role == "scorer", own_hits(backend, report)
    untold = Counter[str]() if backend.tells_learner else backend.pipeline.counts.traffic.rule_hits
    for rule in backend.config.rules:
        hits, graded, frauds = tallies.get(rule.name, Tally())
        rows.append(
            RuleFigures(
                name=rule.name,
                decision=rule.decision,
                hits=own[rule.name] if is_scorer else hits + untold[rule.name],
                graded=None if is_scorer else graded,
                frauds=None if is_scorer else frauds,
                precision=frauds / graded if graded else None,
            )
        )
    return rows
