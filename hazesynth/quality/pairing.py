"""Finding the hazy originals and ground truths of restored images by name.

A partner of another name is an inference, and stands only if the other names in both folders agree with it.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from .._io.images import IMAGE_SUFFIXES, find_images
from ..errors import InputError
from . import names

_Index = dict[tuple[tuple[str, ...], str], list[Path]]  # images by their place and a form of their name


def failure_line(path: Path, error: Exception) -> str:
    """Why an image was passed over, starting with its name."""
    cause = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) else str(error)
    return f"{path}: {cause.removeprefix(f'{path}: ')}"


def partner_finder(restored: Path, paths: list[Path], given: dict[str, Path]) -> Callable[[Path], dict[str, Path]]:
    """A function from a restored image to its partners. A partner given as a file serves whatever its name."""
    find_images(path for path in given.values() if not path.is_dir())  # refuses a missing one before the work
    root = restored
    if not restored.is_dir():  # its neighbours' names count as they would if the whole folder were scored
        root = restored.parent
        paths = [restored, *(path for path in root.iterdir() if path.suffix.lower() in IMAGE_SUFFIXES)]
    folders: dict[str, Partners] = {}
    foggy = [*paths, given["hazy"]] if "hazy" in given else [*paths]
    if "hazy" in given and given["hazy"].is_dir():
        folders["hazy"] = Partners(given["hazy"], paths, root)
        for path in paths:
            with suppress(InputError):  # it is reported when that image's turn comes
                foggy.append(folders["hazy"].find(path))
    if "clear" in given and given["clear"].is_dir():
        folders["clear"] = Truths(given["clear"], paths, root, foggy)
    return lambda path: {role: folders[role].find(path) if role in folders else file for role, file in given.items()}


class Partners:
    """The images in and below `folder`, as partners of the `restored` images in and below `root`."""

    def __init__(self, folder: Path, restored: Sequence[Path], root: Path) -> None:
        self.folder, self._root, self._restored = folder, root, restored
        self._images = find_images([folder])
        # A subfolder's name that both trees use tells scenes apart: a/1.png never stands in for b/1.png.
        self._shared_folders = _folder_names(self._images, folder) & _folder_names(restored, root) - names.ROLE_WORDS
        self._restored_names = {(path.parent.relative_to(root), _name(path)) for path in restored}
        # `dehaze` may write a.jpg as a.jpg.png
        self._by_name = self._index(lambda image: {_name(image), image.name.casefold()})
        self._by_scene = self._index(lambda image: [_scene(image)])

    def find(self, restored: Path) -> Path:
        """The image of the same name, or of that name but for words such as "dehazed" and "hazy"."""
        if namesakes := self._namesakes(restored):
            return self._only(namesakes)
        same_scene = self._look_up(self._by_scene, restored, _scene(restored))
        return self._inferred([image for image in same_scene if not _is_named_truth(image)])

    def _namesakes(self, restored: Path) -> list[Path]:
        return self._look_up(self._by_name, restored, _name(restored))

    @cached_property
    def _paired_by_own_name(self) -> Path | None:
        """A restored image that shows that partners share their names here."""
        return next(filter(self._namesakes, self._restored), None)

    def _inferred(self, candidates: list[Path]) -> Path:
        partner = self._only(candidates)
        if witness := self._paired_by_own_name:
            raise InputError(
                f"no image of its name in {self.folder}, where {witness.name} has a partner of its own name; "
                f"if {partner.name} is its partner, give that file"
            )
        return partner

    def _only(self, candidates: list[Path]) -> Path:
        candidates = list(dict.fromkeys(candidates))
        if not candidates:
            raise InputError(f"no image of a matching name in {self.folder}")
        if len(candidates) > 1:
            raise InputError(f"its name matches both {candidates[0]} and {candidates[1]}")
        return candidates[0]

    def _index(self, keys_of: Callable[[Path], Iterable[str]]) -> _Index:
        index: _Index = defaultdict(list)
        for image in self._images:
            for key in keys_of(image):
                index[self._place(image, self.folder), key].append(image)
        return index

    def _look_up(self, index: _Index, restored: Path, key: str) -> list[Path]:
        """The images under `key` in the same subfolder as `restored`, or else those that are no other's mirror."""
        found = index.get((self._place(restored, self._root), key), [])
        subfolder = restored.parent.relative_to(self._root)
        mirrored = [image for image in found if image.parent.relative_to(self.folder) == subfolder]
        return mirrored or [
            image
            for image in found
            if (image.parent.relative_to(self.folder), _name(image)) not in self._restored_names
        ]

    def _place(self, image: Path, top: Path) -> tuple[str, ...]:
        return tuple(name for name in _folders(image, top) if name in self._shared_folders)


class Truths(Partners):
    """Partners that are ground truths. They may share their folder with the `foggy` images, which are no truths."""

    def __init__(self, folder: Path, restored: Sequence[Path], root: Path, foggy: Iterable[Path]) -> None:
        super().__init__(folder, restored, root)
        self._foggy = {path.resolve() for path in foggy}
        self._names_its_truths = any(names.has_word(_name(image), names.CERTAIN_TRUTH_WORDS) for image in self._images)
        self._by_reside_scene = self._index(lambda image: names.reside_scenes(_scene(image)))
        self._restored_scenes = {scene for path in restored for scene in names.reside_scenes(_scene(path))}

    def find(self, restored: Path) -> Path:
        """The ground truth by a published set's naming, by the same name, by a word such as "GT", or by RESIDE's."""
        if published := self._published(restored):
            return self._only(published)
        same_scene = self._of_scene(restored, _scene(restored))
        named_truths = [image for image in same_scene if _is_named_truth(image)]
        scenes = (self._of_scene(restored, scene) for scene in names.reside_scenes(_scene(restored)))
        unnumbered = next(filter(None, scenes), [])
        if namesakes := self._namesakes(restored):
            # With RESIDE's hazy/ and gt/ both below the folder, nothing tells which was meant.
            elsewhere = [image for image in unnumbered if image.parent != namesakes[0].parent]
            return self._only(namesakes + named_truths + elsewhere)
        if named_truths:
            return self._only(named_truths)
        if same_scene:
            return self._inferred(same_scene)
        if unnumbered:
            return self._unless_truths_are_numbered(restored, self._inferred(unnumbered))
        # The same file may be given in two roles on purpose, as in scoring a folder against itself.
        return self._only([image for image in super()._namesakes(restored) if not self._is_named_foggy(image)])

    def _published(self, restored: Path) -> list[Path]:
        truth = names.published_truth(_name(restored))
        return self._look_up(self._by_name, restored, truth) if truth else []

    def _namesakes(self, restored: Path) -> list[Path]:
        namesakes = super()._namesakes(restored)
        return [image for image in namesakes if image.resolve() not in self._foggy and not self._is_named_foggy(image)]

    def _of_scene(self, restored: Path, scene: str) -> list[Path]:
        found = self._look_up(self._by_scene, restored, scene)
        found = [image for image in found if not names.has_word(_name(image), names.HAZY_WORDS | names.RESTORED_WORDS)]
        return [image for image in found if _name(image) != _name(restored)]

    def _is_named_foggy(self, image: Path) -> bool:
        """People also save truths under their hazy images' names, so this needs truths that are named otherwise."""
        if names.published_truth(_name(image)):
            return self._names_its_truths or self._holds_published_truths
        return self._names_its_truths and names.has_word(_name(image), names.HAZY_WORDS) and not _is_named_truth(image)

    @cached_property
    def _holds_published_truths(self) -> bool:
        return any(map(self._published, self._restored))

    def _unless_truths_are_numbered(self, restored: Path, truth: Path) -> Path:
        """Beside a truth street_1 that nothing else explains, street_2 is a scene, and not a second fog of street."""
        if super()._namesakes(restored):  # the numbered images here are the foggy ones
            return truth
        for image in self._look_up(self._by_reside_scene, restored, _scene(truth)):
            if _scene(image) not in self._restored_scenes and image.resolve() not in self._foggy:
                raise InputError(
                    f"no image of its name in {self.folder}; {truth.name} is not taken, since {image.name} is there too"
                )
        return truth


def _name(image: Path) -> str:
    return image.stem.casefold()


def _scene(image: Path) -> str:
    return names.without(_name(image), names.ROLE_WORDS)


def _is_named_truth(image: Path) -> bool:
    return names.has_word(_name(image), names.TRUTH_WORDS)


def _folders(image: Path, top: Path) -> list[str]:
    return [name.casefold() for name in image.parent.relative_to(top).parts]


def _folder_names(images: Iterable[Path], top: Path) -> set[str]:
    return {name for image in images for name in _folders(image, top)}
