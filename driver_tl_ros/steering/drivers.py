"""Who is driving: each driver has an adapter of their own, so that no sample reaches another."""

from __future__ import annotations

from driver_tl_ros.learning.workers import Worker
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.steering.adapter import Adapter
from driver_tl_ros.steering.iwgpr.source import SourceModel
from driver_tl_ros.steering.storage import source_file
from driver_tl_ros.steering.storage.profile import UNNAMED, Profile


class Drivers:
    """On a recording nothing is stored unless a driver is named. In a car, something always is."""

    def __init__(
        self,
        parameters: Parameters,
        worker: Worker,
        in_car: bool,
        source: SourceModel | None = None,
    ) -> None:
        self.source = source or source_file.load(parameters.source)
        self.name = parameters.driver
        self._settings = parameters.learning
        self._worker = worker
        self._in_car = in_car
        self._unsaved: dict[str, tuple[Adapter, str]] = {}  # earlier drivers, and why
        self.adapter = self._open(self.name)

    @property
    def needs_objects(self) -> bool:
        return self.source.model.objects or self._settings.method == "paper"

    @property
    def problems(self) -> list[str]:
        unsaved = [problem for _, problem in self._unsaved.values()]
        return [problem for problem in (self.adapter.problem, *unsaved) if problem]

    @property
    def notes(self) -> list[str]:
        return self.adapter.profile.file.notes if self.adapter.profile else []

    def switch(self, name: str, trusted: bool) -> bool:
        """Returns whether the driver changed. If the new profile is refused, the old one stays."""
        if name == self.name:
            return False
        following = self._unsaved.pop(name)[0] if name in self._unsaved else self._open(name)
        self.close(trusted)
        self.name, self.adapter = name, following
        return True

    def reset(self) -> None:
        """Start this driver afresh. The stored profile is set aside, not deleted."""
        self._worker.cancel()
        if self.adapter.profile:
            self.adapter.profile.file.retire()
        self.adapter = self._open(self.name)

    def close(self, trusted: bool) -> str:
        self._worker.cancel()
        if trusted:
            self.adapter.admit()
        self._unsaved[self.name] = self.adapter, ""
        self.retry_saving()
        return "; ".join(problem for _, problem in self._unsaved.values())

    def retry_saving(self) -> None:
        """Earlier drivers' samples stay in memory until the disk takes them."""
        retried = {name: (adapter, adapter.save()) for name, (adapter, _) in self._unsaved.items()}
        self._unsaved = {name: entry for name, entry in retried.items() if entry[1]}

    def _open(self, name: str) -> Adapter:
        profile = Profile(name or UNNAMED) if name or self._in_car else None
        return Adapter(self._settings, self.source, self._worker, profile)
