"""What the two nodes that learn share: the services, and choices that outlast a respawn."""

from __future__ import annotations

import json
from argparse import Namespace
from contextlib import suppress
from typing import Any

from std_srvs.srv import SetBool, Trigger

from driver_tl_ros.nodes.base import BaseNode
from driver_tl_ros.system import topics


class LearningNode(BaseNode):
    """`choices` holds what the user has changed since the launch."""

    def __init__(self, name: str, options: Namespace, changeable: tuple[str, ...] = ()) -> None:
        super().__init__(name, options, changeable)
        self._file = options.session / topics.CHOICES[name] if options.session else None
        text = self._file.read_text().strip() if self._file else ""
        self.choices: dict[str, Any] = json.loads(text or "{}")
        self.create_service(SetBool, "~/pause", self._on_pause)
        self.create_service(Trigger, "~/reset", self._on_reset)

    def pause(self, paused: bool) -> None:
        raise NotImplementedError

    def reset(self) -> None:
        """Raises OSError if what is stored cannot be set aside."""
        raise NotImplementedError

    def remember(self, **choices: Any) -> None:
        self.choices |= choices
        if self._file:
            with suppress(OSError), self._file.open("r+") as file:
                file.write(json.dumps(self.choices).ljust(topics.CHOICES_BYTES))

    def _on_pause(self, request: Any, response: Any) -> Any:
        self.pause(request.data)
        self.remember(paused=request.data)
        response.success, response.message = True, "paused" if request.data else "learning"
        return response

    def _on_reset(self, request: Any, response: Any) -> Any:
        try:
            self.reset()
            response.success, response.message = True, "started afresh"
        except OSError as error:
            response.message = f"what is stored cannot be set aside: {error}"
        return response
