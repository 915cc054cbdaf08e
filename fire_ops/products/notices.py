"""What went wrong in a nightly run without stopping it, kept for that day's bulletin."""

import json
from collections.abc import Sequence
from datetime import date

from pydantic import TypeAdapter, ValidationError

from fire_ops.store import Store


class Notices:
    def __init__(self, store: Store) -> None:
        self.store = store

    def set(self, issue_day: date, product: str, messages: Sequence[str]) -> None:
        """Replace a product's notices, so that a rerun that succeeds clears them."""
        path = self.store.path("notices", issue_day, f"{product}.json")
        if messages or self.store.exists(path):
            self.store.write(path, json.dumps(list(dict.fromkeys(messages))).encode())

    def of(self, issue_day: date) -> dict[str, list[str]]:
        """Return the day's messages by product. Several steps can speak for one, as `PRODUCT-STEP`."""
        paths = self.store.matching(self.store.path("notices", issue_day, "*.json"))
        found: dict[str, list[str]] = {}
        for path, content in self.store.fetch(paths).items():
            said = found.setdefault(path.split(".")[-2].partition("-")[0], [])
            said += [message for message in _messages(path, content) if message not in said]
        return {product: messages for product, messages in found.items() if messages}


def _messages(path: str, content: bytes) -> list[str]:
    try:
        return TypeAdapter(list[str]).validate_json(content)
    except ValidationError:
        return [
            f"A notice is damaged, so something may be missing here: run the night again to replace {path}."
        ]
