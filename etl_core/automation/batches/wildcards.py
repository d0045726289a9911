"""What a wildcard path matches. The rules are the same wherever the folder is."""

import glob
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase


@dataclass(frozen=True)
class Tree:
    """Folders are spelt with their closing slash."""

    entries: Callable[[str], Mapping[str, bool]]
    """Lists a folder: each name, and whether it is a folder or a link to one."""
    resolve: Callable[[str], str]
    """Gives a folder's path without links."""

    def search(
        self, folder: str, parts: Sequence[str], above: tuple[str, ...] = ()
    ) -> Iterator[tuple[str, OSError | None]]:
        """Yield each path that may be a matching file, and each folder that cannot be listed."""
        part, *rest = parts
        if not glob.has_magic(part):
            yield from self.search(f"{folder}{part}/", rest) if rest else [(folder + part, None)]
            return
        try:
            entries = self.entries(folder)
            real = self.resolve(folder) if part == "**" else ""
        except (FileNotFoundError, NotADirectoryError):
            return
        except OSError as error:
            yield folder, error
            return
        if real in above:  # a link has led back to a folder that is being searched
            return
        if part == "**":
            yield from self.search(folder, rest or ["*"])
        for name in (name for name in entries if _fits(name, part)):
            if not entries[name]:
                yield from [] if rest else [(folder + name, None)]
            elif part == "**":
                yield from self.search(f"{folder}{name}/", parts, (*above, real))
            elif rest:
                yield from self.search(f"{folder}{name}/", rest)


def is_hidden(path: str, parts: Sequence[str]) -> bool:
    """Whether a path has a hidden file or folder in it that no part of the pattern asks for."""
    hidden = (name for name in path.split("/") if name.startswith("."))
    return not all(any(_fits(name, part) for part in parts) for name in hidden)


def _fits(name: str, part: str) -> bool:
    """A hidden name, such as that of a copy under way, needs a pattern that starts with a dot."""
    return fnmatchcase(name, part) and (part.startswith(".") or not name.startswith("."))
