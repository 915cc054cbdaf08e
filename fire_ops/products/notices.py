"""What went wrong in a nightly run without stopping it, kept for that day's bulletin."""

import json
from collections.abc import Sequence
from datetime import date

from fire_ops.store import Store


class Notices:
    def __init__(self, store: Store) -> None:
        self.store = store

    def set(self, issue_day: date, product: str, messages: Sequence[str]) -> None:
        """Replace a product's notices, so that a rerun that succeeds clears them."""
        path = self.store.path("notices", issue_day, f"{product}.json")
        if messages or self.store.fs.exists(path):
            self.store.write(path, json.dumps(list(dict.fromkeys(messages))).encode())

    def of(self, issue_day: date) -> dict[str, list[str]]:
        """Return the day's messages by product. Several steps can speak for one, as `PRODUCT-STEP`."""
        paths = sorted(self.store.fs.glob(self.store.path("notices", issue_day, "*.json")))
        found: dict[str, list[str]] = {}
        for path in paths:
            said = found.setdefault(path.split(".")[-2].partition("-")[0], [])
            said += [message for message in json.loads(self.store.fs.cat_file(path)) if message not in said]
        return {product: messages for product, messages in found.items() if messages}
