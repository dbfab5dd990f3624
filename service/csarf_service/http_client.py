"""Calls to a running service."""

import json
import urllib.request
from http.client import HTTPResponse


def call(
    url: str,
    key: str | None,
    seconds: float,
    method: str = "GET",
    etag: str = "",
    body: object = None,
) -> HTTPResponse:
    request = urllib.request.Request(url, method=method)
    if body is not None:
        request.data = json.dumps(body).encode()
        request.add_header("Content-Type", "application/json")
    if etag:
        request.add_header("If-None-Match", etag)
    if key:
        request.add_unredirected_header("Authorization", f"Bearer {key}")
    # A proxy would read the key of a plain HTTP call. It only tunnels an HTTPS one.
    proxies = {name: proxy for name, proxy in urllib.request.getproxies().items() if name != "http"}
    opener = urllib.request.build_opener(urllib.request.ProxyHandler(proxies))
    reply: HTTPResponse = opener.open(request, timeout=seconds)
    return reply
