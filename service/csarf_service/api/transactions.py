"""The route that looks a transaction up."""

from fastapi import APIRouter, Depends, HTTPException, Response
from starlette.convertors import PathConvertor, register_url_convertor

from csarf.errors import InputError
from csarf_service.api import insight, models
from csarf_service.api.backend import Backend
from csarf_service.api.bodies import json_reply
from csarf_service.api.errors import INVALID, problem
from csarf_service.worker.commands import LookUp


class _AnyText(PathConvertor):
    regex = "(?s:.*)"  # a path would drop an id's last newline, and find another transaction


register_url_convertor("any_text", _AnyText())


def router(backend: Backend) -> APIRouter:
    routes = APIRouter(
        prefix="/v1",
        tags=["labels"],
        dependencies=[Depends(insight.only_on_learner(backend))],
        responses=problem(404, "It isn't in the ledger, or this is a scorer.")
        | problem(409, "Late labels are off.")
        | INVALID,
    )

    @routes.get("/transactions/{id:any_text}", response_model=models.StoredTransaction)
    async def transaction(id: str) -> Response:
        """What was first served for this id, the features it was scored with, and its label."""
        if not backend.config.labels:
            raise InputError("Late labels are off, so no transaction is kept. Add [labels].")
        if found := await backend.worker.ask(LookUp(id)):
            return json_reply(found)
        raise HTTPException(404, "No such transaction is in the ledger.")

    return routes
