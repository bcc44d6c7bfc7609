"""Access tokens. The store holds only their hashes."""

import hashlib
import os
import re
import secrets
import time
from collections.abc import Mapping
from contextlib import suppress

import msgspec

from aurelio.core.errors import InputError, StoreError
from aurelio.core.home import Home
from aurelio.core.store import Store
from aurelio.core.tools import LOCAL_OWNER, Caller

SPACE = "tokens"
SECRET = re.compile(r"aur_[0-9a-f]{48}")
DIGEST = re.compile(r"[0-9a-f]{64}")
USER_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._@-]{0,63}")
FRESH_SECONDS = 0.5  # how long a server trusts its copy of the tokens while the store answers
NOTICE_SECONDS = 0.02  # how long a server without tokens can take to notice the first


class Token(msgspec.Struct, frozen=True):
    id: str
    user: str
    admin: bool
    created: float
    revoked: float | None = None  # the record stays, so revoking every token does not open the server
    version: int = 1

    @property
    def caller(self) -> Caller:
        return Caller(self.user, self.admin)


def digest(secret: str) -> str:
    """A secret has 192 random bits, so a fast hash without salt is enough."""
    return hashlib.sha256(secret.strip().encode(errors="replace")).hexdigest()


def _decode(value: bytes) -> Token:
    try:
        return msgspec.json.decode(value, type=Token)
    except msgspec.DecodeError as error:
        raise StoreError(f"A stored token is damaged ({error}). Restore a backup.") from error


class Tokens:
    def __init__(self, store: Store, home: Home) -> None:
        self._store = store
        self._home = home
        # Says that tokens exist even when the store is away, lost or replaced.
        self._marker = home.state / "tokens-issued"
        # An empty file for each revoked token, so that restoring a lost store does not bring one back.
        self._revocations = home.state / "tokens-revoked"
        self._noted: set[str] = set()

    @property
    def issued(self) -> bool:
        return os.access(self._marker, os.F_OK)

    def note_issued(self) -> None:
        try:
            self._home.folder()
            self._marker.touch(mode=0o600)
        except OSError as error:
            raise StoreError(f"Cannot write {self._marker}: {error.strerror}.") from error

    def note_revoked(self, tokens: Mapping[str, Token]) -> None:
        """Every host does so for all that it sees. A full disk must not keep a token in force."""
        for hashed in {hashed for hashed, token in tokens.items() if token.revoked} - self._noted:
            with suppress(OSError):
                (self._home.folder(self._revocations.name) / hashed).touch(mode=0o600)
                self._noted.add(hashed)

    def by_digest(self) -> dict[str, Token]:
        """Every token, revoked ones included."""
        return {name: _decode(value) for name, value in self._store.values.items(SPACE).items()}

    def restore(self, hashed: str, value: bytes) -> Token | None:
        """Take in a backup's token. It is revoked if the backup, the store or this host says so.

        Returns it if it is in force again and was not before.
        """
        if not DIGEST.fullmatch(hashed):
            raise InputError("The backup holds a damaged token.")
        token = _decode(value)
        if not token.revoked and os.access(self._revocations / hashed, os.F_OK):
            token = msgspec.structs.replace(token, revoked=time.time())
        self.note_issued()
        self.note_revoked({hashed: token})
        is_new = self._store.values.get(SPACE, hashed) is None
        if token.revoked:
            self._save(hashed, token)
        else:
            self._store.values.claim(SPACE, hashed, value)
        return token if is_new and not token.revoked else None

    def active(self) -> list[Token]:
        tokens = (token for token in self.by_digest().values() if not token.revoked)
        return sorted(tokens, key=lambda token: (token.user, token.created))

    def create(self, user: str, admin: bool = False) -> str:
        """Returns the secret, which cannot be shown again, when running servers ask for tokens."""
        self._check_name(user)
        self.forget_former_users()  # a new person may be getting one's name
        secret = f"aur_{secrets.token_hex(24)}"
        hashed = digest(secret)
        self._save(hashed, Token(hashed[:8], user, admin, time.time()))
        self.note_issued()
        time.sleep(NOTICE_SECONDS)
        return secret

    def revoke(self, user_or_id: str) -> list[Token]:
        """Revoke one token, or all of a user's. Returns when running servers refuse them."""
        chosen = {
            hashed: token
            for hashed, token in self.by_digest().items()
            if user_or_id in (token.user, token.id) and not token.revoked
        }
        if not chosen:
            raise InputError(f"No token has the user or id {user_or_id!r}. See `aurelio tokens list`.")
        for hashed, token in chosen.items():
            self._save(hashed, msgspec.structs.replace(token, revoked=time.time()))
        self.note_revoked(self.by_digest())
        time.sleep(FRESH_SECONDS)
        self.forget_former_users()
        return list(chosen.values())

    def forget_former_users(self) -> None:
        """Delete the MCP logins of every user whose tokens are all revoked."""
        tokens = self.by_digest().values()
        if former := {token.user for token in tokens} - {token.user for token in tokens if not token.revoked}:
            from aurelio.gateway.logins import forget_logins

            if forget_logins(self._store.values, self._home, former):
                self._store.scrub()

    def _save(self, hashed: str, token: Token) -> None:
        self._store.values.put(SPACE, hashed, msgspec.json.encode(token))

    def _check_name(self, user: str) -> None:
        if not USER_NAME.fullmatch(user):
            raise InputError(
                "A user's name has at most 64 letters, digits and . _ @ -, and starts with a letter or digit."
            )
        if user.lower() == LOCAL_OWNER:
            raise InputError(f"{user} is the user of a server without tokens. Choose another name.")
        for token in self.by_digest().values():
            if token.user != user and token.user.lower() == user.lower():
                raise InputError(
                    f"There is already a user {token.user}. Spell it so, or choose another name."
                )
