"""What the two nodes that learn share: the services that pause and reset them."""

from __future__ import annotations

from argparse import Namespace
from typing import Any

from std_srvs.srv import SetBool, Trigger

from driver_tl_ros.nodes.base import BaseNode


class LearningNode(BaseNode):
    """It is paused while the user wants that, and while its feed holds learning."""

    def __init__(self, name: str, options: Namespace, changeable: tuple[str, ...] = ()) -> None:
        super().__init__(name, options, changeable)
        self.learning_hold = ""  # why the input must not be learnt from
        self._paused: bool | None = None
        self.choices.setdefault("paused", name == "steering" and not self.settings.learning.enabled)
        self.create_service(SetBool, "~/pause", self._on_pause)
        self.create_service(Trigger, "~/reset", self._on_reset)

    def pause(self, paused: bool) -> None:
        raise NotImplementedError

    def reset(self) -> None:
        """Raises OSError if what is stored cannot be set aside."""
        raise NotImplementedError

    def hold_learning(self, reason: str) -> None:
        self.learning_hold = reason
        if (paused := bool(reason or self.choices["paused"])) != self._paused:
            self._paused = paused
            self.pause(paused)

    def _on_pause(self, request: Any, response: Any) -> Any:
        self.remember(paused=request.data)
        self.hold_learning(self.learning_hold)
        response.success = True
        response.message = "paused" if request.data else self.learning_hold or "learning"
        return response

    def _on_reset(self, request: Any, response: Any) -> Any:
        try:
            self.reset()
            response.success, response.message = True, "started afresh"
        except OSError as error:
            response.message = f"what is stored cannot be set aside: {error}"
        return response
