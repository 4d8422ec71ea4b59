"""The names of what the two predictors publish."""

NAMESPACE = "/driver_tl"
NEXT = f"{NAMESPACE}/steering/next"
HORIZON = f"{NAMESPACE}/steering/horizon"
MEASURED = f"{NAMESPACE}/steering/measured"
ROAD_AHEAD = f"{NAMESPACE}/road_ahead"
PATH = f"{NAMESPACE}/path"
PATH_POINTS = f"{PATH}/points"
LANE_CHANGE = f"{NAMESPACE}/lane_change"
VALID = f"{NAMESPACE}/valid"
TRAJECTORIES = f"{NAMESPACE}/trajectories"
TRAJECTORIES_VIEW = f"{TRAJECTORIES}/view"
CONFLICTS = f"{NAMESPACE}/conflicts"
PREDICTED_OBJECTS = f"{NAMESPACE}/predicted_objects"
JOINT = "steering_wheel"

# Their quality of service (QoS): reliable and volatile, with these.
DEPTH = 10
VALID_DEADLINE = 0.25  # s between two messages on VALID, as offered to subscribers
