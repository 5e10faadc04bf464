"""Downloading a source, with resume and a checksum."""

import http.client
import ssl
import urllib.error
import urllib.request
from http import HTTPStatus
from pathlib import Path

from .._io.downloads import download_failure
from .._io.files import locked, sha256_of
from .._runtime.parallel import Progress, silent
from ..errors import InputError, OutputError

NYU_URL = "https://horatio.cs.nyu.edu/mit/silberman/nyu_depth_v2/nyu_depth_v2_labeled.mat"
NYU_SHA256 = "2d724b0c0ab358aa1ce5df855e5bd14a2279ab7202efe22f32a30d612dcb86aa"

_MEGABYTE = 2**20
_TIMEOUT_S = 60
_LOST_CONNECTION = (urllib.error.URLError, http.client.HTTPException, ssl.SSLError, ConnectionError, TimeoutError)


def download(url: str, sha256: str, out: Path, *, progress: Progress = silent) -> None:
    """Fetch `url` into `out`, by way of OUT.part, which a later call continues."""
    if not url.lower().startswith(("http://", "https://")):
        raise InputError(f"{url}: not an http or https address")
    if out.exists():
        if sha256_of(out) != sha256.lower():
            raise OutputError(f"{out}: already holds another file; choose another --out")
        return
    part, lock = out.with_name(f"{out.name}.part"), out.with_name(f"{out.name}.lock")
    with locked(lock, out):
        part.touch()
        while True:  # a try that gains nothing ends it
            before = part.stat().st_size
            try:
                _continue(url, part, progress)
                break
            except _LOST_CONNECTION as error:
                if part.stat().st_size <= before:
                    cause, kept = download_failure(error), part.stat().st_size
                    raise InputError(f"{url}: {cause}; the same command resumes at byte {kept:,}") from error
        if sha256_of(part) != sha256.lower():
            part.unlink()
            raise InputError(f"{url}: the download's SHA-256 is wrong, so it was deleted")
        part.replace(out)
    lock.unlink(missing_ok=True)


def _continue(url: str, part: Path, progress: Progress) -> None:
    request = urllib.request.Request(url, headers={"Range": f"bytes={part.stat().st_size}-"})
    try:
        response = urllib.request.urlopen(request, timeout=_TIMEOUT_S)
    except urllib.error.HTTPError as error:
        if error.code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:  # nothing is left to send
            return
        raise
    with response:
        if response.headers.get_content_type() == "text/html":
            raise InputError(f"{url}: answers with a web page, not the file")
        with part.open("ab" if response.status == HTTPStatus.PARTIAL_CONTENT else "wb") as file:
            total = file.tell() + (response.length or 0)
            while block := response.read(_MEGABYTE):
                file.write(block)
                progress("Downloading (MiB)", file.tell() // _MEGABYTE, total // _MEGABYTE)
            if file.tell() < total:
                raise ConnectionAbortedError
