"""`csarf broker`"""

from typing import Annotated

from typer import Option

from csarf_service.kafka import trial_broker


def broker(port: Annotated[int, Option(min=1, max=65_535, help="On loopback.")] = 9092) -> None:
    """Run a throwaway stand-in for Kafka, for trials, until stopped."""
    notice = (
        f"A trial broker is at localhost:{port}. It keeps only the last 5 MiB of each partition, "
        "and nothing once it stops."
    )
    trial_broker.run(port, lambda: print(notice, flush=True))
