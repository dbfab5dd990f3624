"""Calls to a running service."""

import logging
import ssl
from typing import TYPE_CHECKING
from urllib.request import getproxies, proxy_bypass

if TYPE_CHECKING:
    from httpx2 import URL, Client, Response

_MOST_REDIRECTS = 10


class StatusError(OSError):
    """The service answered, but not with a success."""

    def __init__(self, reply: "Response") -> None:
        super().__init__(f"HTTP Error {reply.status_code}: {reply.reason_phrase}")
        self.reply, self.code = reply, reply.status_code


def call(
    url: str,
    key: str | None,
    seconds: float,
    method: str = "GET",
    etag: str = "",
    body: object = None,
) -> "Response":
    """Raises StatusError, or ConnectionError if no whole answer came."""
    import httpx2  # here, so that `--help` and a learner's start don't wait for it

    logging.getLogger("httpx2").setLevel(logging.WARNING)  # it logs each request
    headers = {"Accept-Encoding": "identity"} | ({"If-None-Match": etag} if etag else {})
    login = {"Authorization": f"Bearer {key}"} if key else {}
    try:
        address = httpx2.URL(url)
        for _ in range(1 + _MOST_REDIRECTS):
            with _client_for(address, seconds) as client:
                reply = client.request(method, address, headers=headers | login, json=body)
            if method != "GET" or reply.next_request is None:
                break
            # Neither a key nor a command goes to an address that the user didn't name.
            address, login = reply.next_request.url, {}
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise ConnectionError(str(error).rstrip(".") or type(error).__name__) from None
    if not reply.is_success:
        raise StatusError(reply)
    return reply


def _client_for(address: "URL", seconds: float) -> "Client":
    import httpx2

    if address.scheme != "https":  # a proxy would read the key. It only tunnels an HTTPS call.
        unused = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # the default one takes 30 ms to load
        return httpx2.Client(timeout=seconds, trust_env=False, verify=unused)
    proxy = None if proxy_bypass(address.netloc.decode()) else getproxies().get("https")
    if proxy and "://" not in proxy:
        proxy = f"http://{proxy}"
    authorities = ssl.create_default_context()  # the system's, or those of SSL_CERT_FILE
    try:
        return httpx2.Client(timeout=seconds, trust_env=False, proxy=proxy, verify=authorities)
    except (ValueError, ImportError, httpx2.InvalidURL):  # their text may show the proxy's login
        raise ConnectionError("https_proxy is not the address of an HTTP proxy") from None
