"""The routes that look a transaction up, and list the alerts."""

import struct
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Query, Response
from pydantic import BaseModel, Field
from starlette.convertors import PathConvertor, register_url_convertor

from csarf_service.api import insight, models
from csarf_service.api.backend import Backend
from csarf_service.api.bodies import json_reply
from csarf_service.api.errors import INVALID, problem
from csarf_service.core.ledger.lookup import AlertCursor, AlertPage
from csarf_service.worker.commands import ListAlerts, LookUp

MOST_ALERTS = 500
_CURSOR = struct.Struct("<Qd")
_Cursor = Annotated[
    str | None, Query(pattern="^([0-9a-f]{32})?$", description="The `next` of the page before.")
]


class Alerts(BaseModel):
    alerts: list[models.StoredTransaction]
    next: str | None = Field(description="The cursor of the next page. Null on the last.")


class _AnyText(PathConvertor):
    regex = "(?s:.*)"  # a path would drop an id's last newline, and find another transaction


register_url_convertor("any_text", _AnyText())


def router(backend: Backend) -> APIRouter:
    routes = APIRouter(
        prefix="/v1",
        tags=["labels"],
        dependencies=[
            Depends(insight.only_on_learner(backend)),
            Depends(insight.only_with_ledger(backend)),
        ],
        responses=problem(404, "It isn't in the ledger, or this is a scorer.")
        | problem(409, "Late labels are off.")
        | INVALID,
    )

    @routes.get("/transactions/{id:any_text}", response_model=models.StoredTransaction)
    async def transaction(id: str) -> Response:
        """What was first served for this id, the features it was scored with, and its label."""
        if found := await backend.worker.ask(LookUp(id)):
            return json_reply(found)
        raise HTTPException(404, "No such transaction is in the ledger.")

    @routes.get("/alerts", response_model=Alerts)
    async def alerts(
        unlabelled: Annotated[bool, Query(description="Only those that have no label.")] = False,
        limit: Annotated[int, Query(ge=1, le=MOST_ALERTS)] = 50,
        cursor: _Cursor = None,
    ) -> Response:
        """The transactions that weren't approved, the latest to arrive first."""
        after = AlertCursor(*_CURSOR.unpack(bytes.fromhex(cursor))) if cursor else None
        page: AlertPage = await backend.worker.ask(ListAlerts(limit, unlabelled, after))
        following = page.next and _CURSOR.pack(*page.next).hex()
        return json_reply({"alerts": page.alerts, "next": following})

    return routes
