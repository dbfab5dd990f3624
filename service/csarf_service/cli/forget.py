"""`csarf forget`"""

from typing import Annotated

from typer import Argument, Exit, Option, prompt

from csarf.errors import InputError
from csarf_service.cli.shared.service import LOCAL, Key, Url, call_json


def forget(
    ids: Annotated[list[str] | None, Argument(help="The transactions to erase.")] = None,
    entity: Annotated[str | None, Option(help="In place of ids, one of schema.entities.")] = None,
    value: Annotated[
        list[str] | None,
        Option(
            help="Its value, once for each field. Left out, it is asked for, and so kept from `ps`."
        ),
    ] = None,
    url: Url = LOCAL,
    api_key: Key = None,
) -> None:
    """Erase transactions, or an entity with its transactions, from a running learner."""
    if bool(ids) == bool(entity) or (value and not entity):
        raise InputError("Give either ids, or --entity with its --value.")
    if entity:
        values = value or [prompt(field, err=True) for field in entity.split("+")]
        body: dict[str, object] = {"entity": entity, "value": values}
    else:
        body = {"ids": ids}
    reply = call_json("POST", url, "forget", api_key, body)
    if "detail" in reply:
        print(reply["detail"])
        raise Exit(1)
    print(f"Erased transactions: {reply['transactions']:,}. Profiles: {reply['profiles']:,}.")
