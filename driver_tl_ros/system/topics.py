"""The names that the nodes share."""

NAMESPACE = "/driver_tl"
NEXT = f"{NAMESPACE}/steering/next"
HORIZON = f"{NAMESPACE}/steering/horizon"
MEASURED = f"{NAMESPACE}/steering/measured"
TRAJECTORIES = f"{NAMESPACE}/trajectories"
MARKERS = f"{NAMESPACE}/markers"
JOINED_ODOMETRY = f"{NAMESPACE}/navigation/odometry"
MARKS = f"{NAMESPACE}/player/marks"
RECEIPTS = f"{NAMESPACE}/player/receipts"
DIAGNOSTICS = "/diagnostics"
JOINT = "steering_wheel"

# In the folder that the nodes of one run share:
CHOICES = {"steering": "steering.json", "trajectory": "trajectory.json"}  # for a respawned node
CHOICES_BYTES = 1024  # those files are rewritten in place, so that a full disk does not matter
STEERING_LOG = "steering.npz"
TRAFFIC_LOG = "traffic.json"
