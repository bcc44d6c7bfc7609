"""Looking up access tokens."""

from aurelio.server.tokens import digest


def active_token(tokens, secret):
    token = tokens.by_digest().get(digest(secret))
    return token if token and not token.revoked else None
