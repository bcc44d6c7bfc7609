"""Settings from their three sources. Flags outrank `AURELIO_*` variables, which outrank the file."""

import difflib
import os
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from pydantic import BaseModel, ValidationError

from aurelio.core.errors import ConfigError, InputError
from aurelio.core.home import write_atomically
from aurelio.core.settings.model import Settings
from aurelio.core.textfile import BOM, decode_text, encoding_of, read_text

if TYPE_CHECKING:
    from aurelio.core.settings.editing import SettingChange

VARIABLE = re.compile(r"AURELIO_(\w+?)(?:__|$)")
TOP_LEVEL_NAMES = {*Settings.model_fields, "redis_url"}
SERVER_AT_START = ("workers", "drain_seconds", "log")
READ_AT_START = ("host", "port", "store.redis_url", *(f"server.{name}" for name in SERVER_AT_START))
LOCK_SECONDS = 30

Tree = dict[str, Any]


@contextmanager
def settings_lock(file: Path) -> Iterator[None]:
    """Every writer of the settings file holds this from before it reads until after it has written."""
    from filelock import FileLock, Timeout

    target = file.resolve()
    try:
        target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(target.with_name(f".{target.name}.lock"), timeout=LOCK_SECONDS):
            yield
    except Timeout:
        raise ConfigError(f"Another process has been changing {file} for {LOCK_SECONDS} seconds.") from None
    except OSError as error:
        raise ConfigError(f"Cannot write {file}: {error.strerror}.") from error


class Config:
    """The settings in force. `settings` is replaced as a whole, so read it once per request."""

    def __init__(self, file: Path, flags: Mapping[str, Any] | None = None, **names: Iterable[str]) -> None:
        self.file, self._names = file, names
        self._flags = {name: value for name, value in (flags or {}).items() if value is not None}
        self._variables = {
            name: value
            for name, value in os.environ.items()
            if (match := VARIABLE.match(name)) and value and match[1].lower() in TOP_LEVEL_NAMES
        }
        self.fixed: dict[str, str] = {}  # dotted keys that a flag or a variable sets, each with its name
        self._has_file = False
        self.settings = self.read()
        self.awaiting_restart: list[str] = []

    def read(self) -> Settings:
        """The settings as the file now gives them, which may not be in force yet."""
        return self._validate(self._read())

    def reload(self) -> None:
        """Read the file again. If it is bad, raise and keep the settings in force."""
        self._adopt(self.read())

    def edit(self, changes_for: Callable[[Tree], Sequence["SettingChange"]]) -> None:
        """Change the lines concerned and no others. Nothing is written unless the result is valid.

        `changes_for` gets the file as it stands under the lock, so a check for conflicts belongs inside it.
        """
        from aurelio.core.settings.editing import edit_toml

        with settings_lock(self.file):
            changes = changes_for(self._parse(text := self._read()))
            data = self.file.read_bytes() if self._has_file else b""
            saved = data.decode(encoding := encoding_of(data), "replace")
            mark, exact = BOM * saved.startswith(BOM), saved.removeprefix(BOM)
            old = exact if exact.replace("\r\n", "\n") == text else text  # TOML has no lone CR
            new = edit_toml(old, changes)
            settings = self._validate(new)
            if new != old:
                write_atomically(self.file, _encode(new, mark, encoding))
                self._has_file = True
            self._adopt(settings)

    def _adopt(self, new: Settings) -> None:
        """The socket and the store stay as they are, so the settings that describe them do too."""
        old = self.settings
        self.awaiting_restart = [key for key in READ_AT_START if attrgetter(key)(old) != attrgetter(key)(new)]
        store = new.store.model_copy(update={"redis_url": old.store.redis_url})
        server = new.server.model_copy(update={name: getattr(old.server, name) for name in SERVER_AT_START})
        self.settings = new.model_copy(
            update={"host": old.host, "port": old.port, "store": store, "server": server}
        )

    def _read(self) -> str:
        try:
            text = read_text(self.file)
        except InputError as error:
            if not isinstance(error.__cause__, FileNotFoundError | NotADirectoryError):
                raise ConfigError(str(error)) from error
            if self._has_file:
                raise ConfigError(f"{self.file} is gone. Empty it to return to the defaults.") from error
            return ""
        self._has_file = True
        return text

    def _parse(self, text: str) -> Tree:
        try:
            return tomllib.loads(text)
        except (ValueError, RecursionError) as error:
            raise ConfigError(f"{self.file} is not valid TOML: {error}.") from error

    def _validate(self, text: str) -> Settings:
        tree = self._parse(text)
        fixed = {}
        if self._variables:
            # pydantic-settings adds 60 ms to a start-up of 690, so it is imported only when it has work.
            from aurelio.core.settings.environment import read_variables

            for name, path, value in read_variables(self._variables, tree):
                fixed[".".join(path)] = name
                _assign(tree, path, value)
        for key, value in self._flags.items():
            fixed[key] = f"--{key.rpartition('.')[2]}"
            _assign(tree, key.split("."), value)
        self.fixed = fixed
        try:
            return Settings.model_validate(tree, context=self._names)
        except ValidationError as error:
            # Not chained: pydantic's own message quotes the values, which may be secrets.
            raise ConfigError("\n".join(map(self._explain, error.errors()))) from None

    def _explain(self, problem: Mapping[str, Any]) -> str:
        path = tuple(part for part in problem["loc"] if part != "[key]")
        origin = self.fixed.get(".".join(map(str, path)), self.file)
        fix = problem["msg"].removeprefix("Value error, ").rstrip(".")
        if problem["type"] == "extra_forbidden":
            fix = f"unknown key. {_instead_of(path)}"
        elif problem["type"] == "list_type" and path == ("routes",):
            fix = "begin each route with [[routes]], in double brackets"
        elif problem["type"] in ("model_type", "dict_type"):
            fix = "this must be a table"
        key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in path).lstrip(".")
        return f"{origin}: {key}: {fix}." if key else f"{origin}: {fix}."


def _encode(text: str, mark: str, encoding: str) -> bytes:
    """In the file's own encoding, unless the text would not be read back from it."""
    with suppress(UnicodeEncodeError, InputError):
        data = (mark + text).encode(encoding)
        if decode_text(data, "") == text.replace("\r\n", "\n"):
            return data
    return text.encode()


def _assign(tree: Tree, path: Sequence[str], value: Any) -> None:
    for part in path[:-1]:
        if not isinstance(tree.get(part), dict):
            tree[part] = {}
        tree = tree[part]
    tree[path[-1]] = value


def _instead_of(path: Sequence[str | int]) -> str:
    """What to write in place of an unknown key."""
    key = str(path[-1])
    table: type[BaseModel] = Settings
    for part in path[:-1]:
        table = _table_at(table, str(part)) or table
    # A line that is added at the end of the file lands in the last table.
    if key in Settings.model_fields:
        return f"Aurelio's own {key} goes at the top of the file, before any table"
    for name, field in table.model_fields.items():
        if (inner := _table_at(table, name)) is field.annotation and inner and key in inner.model_fields:
            return f"Did you mean {name}.{key}"
    close = difflib.get_close_matches(key, table.model_fields, n=1)
    return f"Did you mean {close[0]}" if close else f"Use {', '.join(table.model_fields)}"


def _table_at(table: type[BaseModel], key: str) -> type[BaseModel] | None:
    kind = table.model_fields[key].annotation if key in table.model_fields else None
    return next(
        (o for o in (kind, *get_args(kind)) if isinstance(o, type) and issubclass(o, BaseModel)), None
    )
