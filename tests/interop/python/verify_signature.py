"""Checks Muster's signatures with other people's code. Reads a JSON object, and exits with 0 if it verifies."""

import base64
import json
import sys
from typing import Any

from securesystemslib.dsse import Envelope
from securesystemslib.signer import SSlibKey  # type: ignore[attr-defined]
from standardwebhooks.webhooks import Webhook


def receipt(given: dict[str, Any]) -> None:
    public = {"public": base64.b64decode(given["key"]["public_key"]).hex()}
    key = SSlibKey(given["key"]["key_id"], "ed25519", "ed25519", public)
    Envelope.from_dict(given["envelope"]).verify([key], 1)


def webhook(given: dict[str, Any]) -> None:
    Webhook(given["secret"]).verify(given["body"], given["headers"])


if __name__ == "__main__":
    {"receipt": receipt, "webhook": webhook}[sys.argv[1]](json.load(sys.stdin))
