"""The header with which a caller chooses the paradigm of one request, to a model or to the gateway."""

from collections.abc import Mapping
from dataclasses import replace

from aurelio.core.settings.rewriting import PARADIGMS, Profile

PARADIGM_HEADER = "x-aurelio-paradigm"


def under_header(profile: Profile, headers: Mapping[str, str]) -> Profile | None:
    """None if the header names no paradigm, which each protocol refuses in its own way."""
    wanted = headers.get(PARADIGM_HEADER, "").strip().lower()
    if wanted in PARADIGMS:
        return replace(profile, paradigm=PARADIGMS[PARADIGMS.index(wanted)])
    return None if wanted else profile
