"""Rules files as a git revision has them. Nothing is checked out."""

import io
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from rulec.cli.paths import RULES, is_folder
from rulec.core import limits
from rulec.core.errors import RulecError, SourceText, shown
from rulec.data.files import decoded, file_errors
from rulec.dsl.loader import Parsed, parse_pair, parse_source
from rulec.dsl.pair import evidence_path


def _git(folder: Path, *arguments: str, asking: bytes = b"") -> bytes:
    with file_errors("git", "run"):
        done = subprocess.run(["git", "-C", folder, *arguments], input=asking, capture_output=True)
    if done.returncode:
        raise RulecError(done.stderr.decode(errors="replace").strip())
    return done.stdout


@dataclass(frozen=True)
class Revision:
    """`folder` is where git runs: a folder of the repository that still exists."""

    name: str
    commit: str
    folder: Path

    @classmethod
    def around(cls, path: Path, name: str) -> "Revision":
        """In the repository that holds `path`, which may have been deleted."""
        folder = next(filter(is_folder, (path, *path.parents)))
        try:
            commit = _git(folder, "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")
        except RulecError as error:
            raise RulecError(
                f"Cannot find the revision {shown(name)} of {path}. --base takes a branch, tag or commit of the "
                f"file's repository; in a shallow clone, fetch it first.\n  git: {error}"
            ) from None
        return cls(name, commit.decode().strip(), folder)

    def files(self, path: Path) -> list[Path]:
        """The file itself, or the folder's rules files that are not hidden."""
        within = path.relative_to(self.folder).as_posix()
        listed = _git(self.folder, "--literal-pathspecs", "ls-tree", "-rz", "--name-only", self.commit, "--", within)
        found = (self.folder / os.fsdecode(each) for each in listed.split(b"\0") if each)
        return [each for each in found if each == path or _is_visible_rules(each.relative_to(path))]

    def renamed(self) -> dict[Path, Path]:
        """For each tracked file that git takes to have moved within the folder since, where it was."""
        options = ("--find-renames", "--diff-filter=R", "--name-status", "--relative", "-z")
        fields = list(map(os.fsdecode, _git(self.folder, "diff-index", *options, self.commit, "--").split(b"\0")))
        return {self.folder / new: self.folder / old for old, new in zip(fields[1::3], fields[2::3], strict=True)}

    def source(self, path: Path) -> SourceText | None:
        name = f"{self.name}:{path}"
        content = self._content(path)
        return None if content is None else SourceText(name, _text(content, limits.RULES_FILE.most + 1, name))

    def parse(self, path: Path, source: SourceText) -> Parsed:
        """With the evidence of that revision."""
        if (evidence := self._content(beside := evidence_path(path))) is None:
            return parse_source(source)
        name = f"{self.name}:{beside}"
        return parse_pair(source, name, lambda: _text(evidence, len(evidence), name))

    def _content(self, path: Path) -> bytes | None:
        asking = os.fsencode(f"{self.commit}:./{Path(os.path.relpath(path, self.folder)).as_posix()}\n")
        answer = _git(self.folder, "cat-file", "--batch=%(objecttype)", "--follow-symlinks", asking=asking)
        kind, _, content = answer.partition(b"\n")
        return content[:-1] if kind == b"blob" else None


def _text(content: bytes, most: int, name: str) -> str:
    return decoded(io.BytesIO(content), most, name)


def _is_visible_rules(path: Path) -> bool:
    return path.suffix.lower() == RULES and not any(part.startswith(".") for part in path.parts)
