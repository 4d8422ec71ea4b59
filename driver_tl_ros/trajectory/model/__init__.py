"""The networks, their inputs and their scores."""
