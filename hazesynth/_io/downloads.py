"""Why a download failed, in plain words."""

from collections.abc import Iterator
from http import HTTPStatus

# By name, since urllib and each release of huggingface_hub raise classes of their own.
_CUT = {"ConnectionAbortedError", "ConnectionResetError", "IncompleteRead", "ReadError", "RemoteProtocolError"}


def download_failure(error: BaseException) -> str:
    """The cause of an error from urllib or huggingface_hub."""
    chain = list(_causes(error))
    kinds = {kind.__name__ for cause in chain for kind in type(cause).__mro__}
    statuses = list(filter(None, map(_status, chain)))
    detail = str(chain[-1]).strip().partition("\n")[0]
    if "OfflineModeIsEnabled" in kinds:
        return "HF_HUB_OFFLINE is set"
    if "ProxyError" in kinds or detail.startswith("Tunnel ") or HTTPStatus.PROXY_AUTHENTICATION_REQUIRED in statuses:
        return f"the proxy refused the connection ({detail}), so check HTTPS_PROXY and HTTP_PROXY"
    if statuses:
        return f"the server, or a proxy before it, answered with status {statuses[0]}"
    if kinds & _CUT:
        return "the connection was cut before the download ended"
    return detail or type(chain[-1]).__name__


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__


def _status(error: BaseException) -> int | None:
    return getattr(error, "status", None) or getattr(getattr(error, "response", None), "status_code", None)
