"""Settings of the trajectory predictor."""

from dataclasses import dataclass

from driver_tl_ros.parameters.schema import setting

METHOD_NAMES = ("d-gsm-rehearsal", "gsm-rehearsal", "d-gsm", "gsm", "a-gem", "replay", "fine-tune")


@dataclass(frozen=True)
class Trajectory:
    enabled: bool = setting(True, "Whether to predict the other road users.")
    device: str = setting("cpu", "The PyTorch device that trains the network.")
    model: str = setting(
        "",
        "A file from `learn-tracks` to start from, in place of the built-in model of simulated "
        "traffic. Once the car has learnt something, it uses that instead.",
    )
    method: str = setting(
        "d-gsm-rehearsal",
        "How past scenarios are protected while a new one is learnt.",
        choices=METHOD_NAMES,
    )
    memory: int = setting(
        3500, "How many training windows are kept, over all scenarios.", limits=(500, 100_000)
    )
    max_scenarios: int = setting(
        16, "How many scenarios are kept. The least recently seen is dropped first.", limits=(2, 64)
    )
    divergence_weight: float = setting(
        0.5,
        "The weight of KL(current ‖ past) in the divergence. KL(past ‖ current) gets the rest.",
        limits=(0.0, 1.0),
    )
    site_steps: int = setting(
        4000, "The most training steps for one scenario in `learn-tracks`.", limits=(1, 1_000_000)
    )
    update_steps: int = setting(
        50, "The most training steps for one update in the car.", limits=(1, 10_000)
    )
    max_vehicles: int = setting(
        128,
        "The most road users that are predicted. Moving ones and those in the way come first.",
        limits=(1, 1000),
    )
    seed: int = setting(0, "The seed of all random choices in training.", limits=(0, 2**31 - 1))
