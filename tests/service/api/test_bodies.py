import asyncio

import httpx2

from csarf_service.api import bodies


def test_stalled_bodies_are_bounded_in_bytes_and_crowd_out_no_small_one(client, monkeypatch):
    monkeypatch.setattr(bodies, "MAX_BYTES_AT_ONCE", 150_000)
    large = b'[{"amount": 1}' + b" " * 100_000 + b"]"

    async def scenario():
        has_stalled = asyncio.Event()

        async def stalling():
            yield b" " * 150_000
            has_stalled.set()
            await asyncio.Event().wait()

        transport = httpx2.ASGITransport(client.app)
        async with httpx2.AsyncClient(transport=transport, base_url="http://localhost") as http:
            stalled = asyncio.create_task(http.post("/v1/score/batch", content=stalling()))
            await has_stalled.wait()
            assert (await http.post("/v1/score/batch", content=large)).status_code == 503
            assert (await http.post("/v1/score", json={"amount": 1})).status_code == 200
            stalled.cancel()
            await asyncio.wait([stalled])

            assert (await http.post("/v1/score/batch", content=large)).status_code == 200

    asyncio.run(scenario())
