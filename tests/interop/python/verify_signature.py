"""Checks one of Muster's signatures with other people's code.

The argument is `receipt` or `webhook`. It reads a JSON object, and exits with 0 if that verifies.
"""

import base64
import json
import sys
from typing import Any

from securesystemslib.dsse import Envelope
from securesystemslib.signer import SSlibKey  # type: ignore[attr-defined]
from standardwebhooks.webhooks import Webhook


def verify_receipt(signed: dict[str, Any]) -> None:
    public_key = base64.b64decode(signed["key"]["public_key"])
    key = SSlibKey(
        keyid=signed["key"]["key_id"],
        keytype="ed25519",
        scheme="ed25519",
        keyval={"public": public_key.hex()},
    )

    Envelope.from_dict(signed["envelope"]).verify([key], threshold=1)


def verify_webhook(signed: dict[str, Any]) -> None:
    Webhook(signed["secret"]).verify(signed["body"], signed["headers"])


VERIFIERS = {
    "receipt": verify_receipt,
    "webhook": verify_webhook,
}


if __name__ == "__main__":
    verify = VERIFIERS[sys.argv[1]]
    verify(json.load(sys.stdin))
