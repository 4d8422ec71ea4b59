"""PyTorch is optional for the package, and needed for learning trajectories."""

from importlib.util import find_spec

from driver_tl_ros.errors import MissingPackageError, UserError


def require_torch() -> None:
    """Check without importing it, which takes seconds and hundreds of megabytes."""
    if find_spec("torch") is None:
        raise MissingPackageError(
            "learning trajectories needs PyTorch: run `pip install torch --index-url "
            "https://download.pytorch.org/whl/cpu` (in a ROS workspace, follow docs/install.md "
            "instead), or set trajectory.enabled:=false for steering alone"
        )


def require_device(name: str) -> None:
    require_torch()
    import torch

    try:
        torch.zeros(1, device=name).item()
    except (RuntimeError, AssertionError, ImportError) as error:  # each backend has its own
        reason = str(error).partition("\n")[0]
        raise UserError(f"trajectory.device is {name!r}, which cannot be used: {reason}") from error
