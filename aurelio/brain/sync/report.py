"""What a sync is asked to do, and what it did."""

from dataclasses import dataclass, field
from pathlib import Path

from aurelio.core.words import plural


@dataclass(frozen=True)
class SyncOptions:
    dry_run: bool = False
    unattended: bool = False  # where a folder has several servers, a new file then goes to none
    reassign: bool = False  # the folder's files belong to this server from now on
    adopt: bool = False  # take all that the server has under the project's name of version 1
    workspace: str | None = None  # a name that this project shares with others from now on


@dataclass
class SyncReport:
    folder: Path
    first: bool = False
    alone: bool = False  # a project with no Git origin and no name, so no other folder shares its id
    sent: list[str] = field(default_factory=list)
    received: list[str] = field(default_factory=list)
    deleted_there: list[str] = field(default_factory=list)
    deleted_here: list[str] = field(default_factory=list)
    conflicts: dict[str, str] = field(default_factory=dict)  # where the second version of each was kept
    skipped: dict[str, str] = field(default_factory=dict)  # and why
    of_other_servers: list[str] = field(default_factory=list)
    waiting: list[str] = field(default_factory=list)
    under_old_name: list[str] = field(default_factory=list)

    def problems(self) -> list[str]:
        lines = [
            f"{name} changed on both sides; the second version is {copy}."
            for name, copy in self.conflicts.items()
        ]
        lines += [f"{name} was skipped. {reason}" for name, reason in self.skipped.items()]
        if self.alone and self.first:
            lines.append(
                "This project has no Git origin, so no other folder gets its memories. To share them, "
                "run `aurelio brain sync --workspace NAME` in each."
            )
        if self.waiting:
            lines.append(
                f"{self.folder} syncs with several servers, so {plural(len(self.waiting), 'new file')} "
                "went to none. Choose with `aurelio brain sync --server URL`."
            )
        if self.under_old_name:
            lines.append(
                f"The server has {plural(len(self.under_old_name), 'file')} under an older name that other "
                "projects may share. `aurelio brain sync --adopt --dry-run` lists them; --adopt takes them."
            )
        return lines
