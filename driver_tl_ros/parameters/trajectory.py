"""Settings of the trajectory predictor."""

from dataclasses import dataclass

from driver_tl_ros.parameters.schema import setting


@dataclass(frozen=True)
class Trajectory:
    enabled: bool = setting(True, "Predict the surrounding vehicles.")
    device: str = setting("cpu", "PyTorch device for training.")
    model: str = setting(
        "",
        "Model to start from, as `learn-tracks` writes it. Empty: the built-in one, of simulated "
        "traffic. In the car, learnt state takes its place once there is any.",
    )
    method: str = setting(
        "d-gsm-rehearsal",
        "How past scenarios are protected while a new one is learnt.",
        choices=(
            "d-gsm-rehearsal",
            "gsm-rehearsal",
            "d-gsm",
            "gsm",
            "a-gem",
            "replay",
            "fine-tune",
        ),
    )
    memory: int = setting(3500, "Windows kept of all scenarios together.", limits=(500, 100_000))
    max_scenarios: int = setting(
        16, "Scenarios kept. Beyond that, the longest unseen one goes.", limits=(2, 64)
    )
    divergence_weight: float = setting(
        0.5, "Weight of KL(current ‖ past); the other direction gets the rest.", limits=(0.0, 1.0)
    )
    site_steps: int = setting(
        4000, "Most training steps for a scenario in `learn-tracks`.", limits=(1, 1_000_000)
    )
    update_steps: int = setting(
        100, "Most training steps for one update in the car.", limits=(1, 10_000)
    )
    max_vehicles: int = setting(
        128,
        "Objects predicted; beyond that, those in the car's way and those that move come first.",
        limits=(1, 1000),
    )
    seed: int = setting(0, "Seed of all random choices in training.", limits=(0, 2**31 - 1))
