"""Objects in a store, through fsspec. What a read gives is of the version that was opened."""

import functools
import importlib
import os
import random
import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar

Result = TypeVar("Result")

options: dict[str, Any] = {}

_ATTEMPTS = 8
_FIRST_PAUSE_S = 0.05
_VERSION_KEYS = ("ETag", "etag", "generation", "Last-Modified", "LastModified", "updated", "mtime")
_EXTRAS = {"s3": "s3", "s3a": "s3", "gs": "gcs", "gcs": "gcs", "http": "http", "https": "http"}
_opening = threading.Lock()


class Refusal(Exception):
    """Asking again would not help."""


@functools.cache
def _open_system(scheme: str) -> Any:
    try:
        # A listing that is remembered would hide a change.
        return importlib.import_module("fsspec").filesystem(
            scheme, **{**options, "use_listings_cache": False}
        )
    except ImportError as error:
        advice = f"pip install 'stoker[{_EXTRAS[scheme]}]'" if scheme in _EXTRAS else error
        raise Refusal(f"{scheme}:// needs fsspec and its driver: {advice}") from error
    except (TypeError, ValueError) as error:
        raise Refusal(str(error)) from error


def system_of(url: str) -> Any:
    with _opening:
        return _open_system(url.partition("://")[0])


def _reason_to_give_up(error: BaseException) -> str | None:
    # For HTTP, fsspec reports any failure as a missing file, with the true one as its cause.
    status = getattr(error.__cause__ or error, "status", None)
    if isinstance(error, Refusal):
        return str(error)
    if (
        isinstance(error, PermissionError)
        or status in (401, 403)
        or "Credentials" in type(error).__name__
    ):
        return f"access is refused ({error.__cause__ or error}); check the credentials"
    is_lost_connection = isinstance(error.__cause__, OSError) or type(
        error.__cause__
    ).__module__.startswith("aiohttp")
    if isinstance(error, FileNotFoundError) and (status == 404 or not is_lost_connection):
        return "does not exist"
    return None


def with_retries(attempt: Callable[[], Result]) -> Result:
    for failures in range(_ATTEMPTS):
        time.sleep(failures and _FIRST_PAUSE_S * 2**failures * random.uniform(0.25, 0.75))
        try:
            return attempt()
        except Exception as error:
            if reason := _reason_to_give_up(error):
                raise Refusal(reason) from error
            cause = error.__cause__ or error
    raise Refusal(f"cannot be fetched in {_ATTEMPTS} attempts: {type(cause).__name__}: {cause}")


def glob(pattern: str) -> list[str]:
    system = system_of(pattern)
    return sorted(map(system.unstrip_protocol, with_retries(lambda: system.glob(pattern))))


def stat(url: str) -> dict[str, Any]:
    facts = with_retries(lambda: system_of(url).info(url))
    if facts["type"] == "directory":
        raise Refusal("is a folder; name its files by a pattern, such as *.tar")
    if facts.get("size") is None:
        raise Refusal("the server does not tell its size, so it cannot be read in parts")
    endpoint = (
        options.get("endpoint_url")
        or options.get("client_kwargs", {}).get("endpoint_url")
        or os.environ.get("AWS_ENDPOINT_URL", "")
    )
    version = next((str(facts[key]) for key in _VERSION_KEYS if facts.get(key)), "")
    return {"size": facts["size"], "version": version, "place": f"{endpoint} {url}"}


def require_version(url: str, size: int, version: str) -> None:
    now = stat(url)
    if (now["size"], now["version"]) != (size, version):
        raise Refusal("has changed since it was opened; make a new Loader to read it as it is now")


def read(url: str, size: int, version: str, offset: int, count: int) -> tuple[bytes]:
    def attempt() -> bytes:
        try:
            data: bytes = system_of(url).cat_file(url, start=offset, end=offset + count)
        finally:
            require_version(url, size, version)  # Afterwards, so that it vouches for these bytes.
        if len(data) == size:  # Some servers ignore the range.
            data = data[offset : offset + count]
        if len(data) != count:
            raise OSError(f"got {len(data)} bytes of {count}")
        return data

    return (with_retries(attempt),)
