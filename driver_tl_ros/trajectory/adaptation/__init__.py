"""Learning in the car and on recorded sites: what is collected, when it is learnt and stored."""
