"""The kinds of evidence that `lane_change.LaneChangeDetector` weighs."""
