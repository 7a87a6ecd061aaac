"""One request to a user's URL. Any part of that URL or of the proxy's may be a secret, so no cause quotes them."""

from __future__ import annotations

import base64
import http.client
import re
import ssl
import urllib.error
import urllib.request
from typing import Any
from urllib.parse import unquote, urljoin, urlsplit

PATIENCE = 10
MOST_REDIRECTS = 10
REDIRECTS = (301, 302, 303, 307, 308)
STRICT_CHECKS = range(80, 95)  # OpenSSL's codes for what only VERIFY_X509_STRICT refuses
PORTS = {"http": 80, "https": 443}


class NotDelivered(Exception):
    """Its text is the cause."""

    def __init__(self, cause: str, status: int | None = None) -> None:
        super().__init__(cause)
        self.status = status


def request(url: str, proxy: str | None, body: bytes | None = None, read: int = 0) -> tuple[int, bytes]:
    """Post JSON, or with no body, get. The answer's status, and `read` bytes of it."""
    way = " (through the proxy)" if proxy else ""
    try:
        status, answer = _follow(url, proxy, body, read)
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise NotDelivered(_cause(error) + way) from None
    if status in REDIRECTS:
        raise NotDelivered(f"a redirect, HTTP {status}, that is not followed; use the URL that it leads to{way}")
    if not 200 <= status < 300:
        raise NotDelivered(f"HTTP {status}{way}", status)
    return status, answer


def _follow(first: str, proxy: str | None, body: bytes | None, read: int) -> tuple[int, bytes]:
    """A message goes only where it was addressed. A heartbeat may be sent on."""
    opener, url = urllib.request.OpenerDirector(), first
    proxies = urllib.request.ProxyHandler(dict.fromkeys(PORTS, proxy) if proxy else None)
    schemes = (urllib.request.HTTPHandler(), urllib.request.HTTPSHandler(), urllib.request.UnknownHandler())
    for handler in (proxies, *schemes):
        opener.add_handler(handler)
    for _ in range(MOST_REDIRECTS):
        headers = {"User-Agent": "stoker.laravel", **({"Content-Type": "application/json"} if body else {})}
        if (login := urlsplit(first).netloc.rpartition("@")[0]) and is_same_server(first, url):
            headers["Authorization"] = f"Basic {base64.b64encode(unquote(login).encode()).decode()}"
        parts = urlsplit(url)
        address = parts._replace(netloc=parts.netloc.rpartition("@")[2], fragment="").geturl()
        with opener.open(urllib.request.Request(address, body, headers), timeout=PATIENCE) as answer:
            url = urljoin(address, answer.headers.get("Location", "")) if answer.status in REDIRECTS else ""
            if body or urlsplit(url).scheme not in PORTS:
                return answer.status, answer.read(read)
    return answer.status, b""


def is_same_server(first: str, then: str) -> bool:
    """Its scheme, host and port; or its host, from plain HTTP to HTTPS."""
    old, new = ((each.hostname, each.scheme, each.port or PORTS[each.scheme]) for each in map(urlsplit, (first, then)))
    return old == new or (old, new) == ((old[0], "http", 80), (old[0], "https", 443))


def _cause(raised: Exception) -> str:
    error: Any = raised.reason if isinstance(raised, urllib.error.URLError) else raised
    if isinstance(error, ssl.SSLCertVerificationError):
        why = re.sub("'.*'", "this host", error.verify_message).rstrip(".")
        strict = ", which Python 3.13 and later do not accept" if error.verify_code in STRICT_CHECKS else ""
        return f"the TLS certificate failed verification: {why}{strict}"
    if isinstance(error, ssl.SSLError):
        return f"TLS failed: {error.reason or type(error).__name__}"
    if isinstance(error, TimeoutError):
        return f"no answer within {PATIENCE} s"
    if tunnel := re.match(r"Tunnel connection failed: (\d+)", str(error)):
        return f"HTTP {tunnel[1]} to CONNECT"
    return getattr(error, "strerror", None) or type(error).__name__
