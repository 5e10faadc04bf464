"""Which frame and which group a sample is from, in terms that hold in any set."""

import hashlib
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, NamedTuple

from .layout import Row
from .reader import Dataset

_ID_DIGITS = 16
_FRAME, _GROUP = "frame:", "group:"


class Overlap(NamedTuple):
    """Indices of the rows whose very frame is known, and of the other rows whose group is."""

    frames: list[int]
    groups: list[int]


def content_id(content: bytes) -> str:
    """The `frame_id` of a photo or a clear frame, from the bytes of its file."""
    return hashlib.sha256(content).hexdigest()[:_ID_DIGITS]


def group_origins(groups: Sequence[str], frame_id: Callable[[int], str]) -> dict[str, str]:
    """Each group's `origin`: the id of its first frame, which stays when a folder is moved, copied or added to.

    `groups` names the group of each frame of the source, in order, and `frame_id` gives the id at an index.
    """
    first: dict[str, int] = {}
    for index, group in enumerate(groups):
        first.setdefault(group, index)
    return {group: frame_id(index) for group, index in first.items()}


def identity_columns(dataset: Dataset, row: Row) -> Row:
    """A row's `frame_id` and `origin`, or for a set of format 1, the best stand-ins that it allows."""
    if row.get("frame_id") and row.get("origin"):
        return {"frame_id": row["frame_id"], "origin": row["origin"]}
    columns = _by_fingerprint(dataset, row)
    if is_photo(row):  # it keeps its bytes
        columns["frame_id"] = content_id(dataset.image_file(row)[1])
    return columns


def identities(dataset: Dataset, rows: Iterable[Row]) -> list[set[str]]:
    """Tokens for each row's frame and group. Two rows, of any two sets, overlap if they share a token."""
    tokens = []
    for row in rows:
        found = _tokens_of(row | identity_columns(dataset, row))
        # A row also answers to its source's fingerprint, which is all that a set of format 1 knows.
        if provenance_of(dataset, row)["source"]["kind"] != "merged":
            found |= _tokens_of(row | _by_fingerprint(dataset, row))
        tokens.append(found)
    return tokens


def _tokens_of(row: Row) -> set[str]:
    return {f"{_FRAME}{row['frame_id']}", f"{_GROUP}{row['origin']}/{row['group']}"}


def frame_tokens(tokens: Iterable[str]) -> set[str]:
    """Those of a row's tokens that stand for its frame."""
    return {token for token in tokens if token.startswith(_FRAME)}


def find_overlap(dataset: Dataset, rows: Sequence[Row], known: Collection[str]) -> Overlap:
    """Which of `rows` overlap the tokens `known`, such as those that a model was trained on.

    A group is known as soon as one of its frames is, even if it has been renamed or cut differently since.
    """
    known = set(known)
    known_frames = frame_tokens(known)
    tokens = identities(dataset, rows)
    for found in tokens:
        if found & known_frames:
            known |= found
    frames = [index for index, found in enumerate(tokens) if found & known_frames]
    groups = [index for index, found in enumerate(tokens) if found & known and not found & known_frames]
    return Overlap(frames, groups)


def is_photo(row: Row) -> bool:
    """Whether a sample was imported, so that its fog is real. Every rendered one has a seed."""
    return row.get("seed") is None


def _by_fingerprint(dataset: Dataset, row: Row) -> Row:
    source = provenance_of(dataset, row)["source"]
    fingerprint = source["fingerprint"]
    name = f"{fingerprint}/{row.get('name') or row['frame']}"
    if source["kind"] == "merged":  # names may repeat there, and numbers do not
        name += f"/{row['frame']}"
    return {"frame_id": content_id(name.encode(errors="replace")), "origin": fingerprint[:_ID_DIGITS]}


def provenance_of(dataset: Dataset, row: Row) -> dict[str, Any]:
    """The provenance of the set that a row was first written to, as far back as it can be followed."""
    root = dataset.provenance
    if "parents" in root:
        root = root["parents"][row["parent"]]
    while "parents" in root and root["source"]["kind"] != "merged":
        root = root["parents"][0]
    return root
